// What drift_dev would generate for one table, cut down to what the tests use.
import 'package:drift/drift.dart';

typedef Note = ({int id, String body});

final class Notes extends Table with TableInfo<Notes, Note> {
  Notes(this.attachedDatabase);

  @override
  final DatabaseConnectionUser attachedDatabase;

  final id = GeneratedColumn<int>('id', 'note', false, type: DriftSqlType.int);
  final body = GeneratedColumn<String>(
    'body',
    'note',
    false,
    type: DriftSqlType.string,
  );

  @override
  String get actualTableName => 'note';

  @override
  List<GeneratedColumn> get $columns => [id, body];

  @override
  Set<GeneratedColumn> get $primaryKey => {id};

  @override
  Note map(Map<String, dynamic> data, {String? tablePrefix}) =>
      (id: data['id'] as int, body: data['body'] as String);

  @override
  Notes createAlias(String alias) => throw UnsupportedError('No test joins.');
}

Insertable<Note> note(int id, String body) =>
    RawValuesInsertable({'id': Variable(id), 'body': Variable(body)});

final class NoteDb extends GeneratedDatabase {
  NoteDb(super.executor, {this.schemaVersion = 1});

  late final notes = Notes(this);

  @override
  final int schemaVersion;

  @override
  Iterable<TableInfo> get allTables => [notes];

  @override
  MigrationStrategy get migration => MigrationStrategy(
    onUpgrade: (migrator, from, to) async {
      await migrator.createIndex(
        Index('by_body', 'CREATE INDEX by_body ON note(body, id)'),
      );
      await put(to, 'from $from');
    },
  );

  Future<int> put(int id, String body) =>
      into(notes).insert(note(id, body), mode: InsertMode.insertOrReplace);

  Selectable<String> get bodies => (select(
    notes,
  )..orderBy([(it) => OrderingTerm.asc(it.id)])).map((it) => it.body);

  Selectable<Note> byId(int id) =>
      select(notes)..where((it) => it.id.equals(id));
}
