import '../bridge/call.dart';
import '../bridge/channel.dart';
import '../bridge/encoder.dart';
import '../bridge/protocol.dart';
import '../bridge/reply.dart';
import 'channel_database.dart';
import 'database.dart';
import 'handle.dart';
import 'migration.dart';
import 'options.dart';
import 'paths.dart';

/// The arguments of [Database.open].
typedef OpenOptions = ({
  String path,
  List<Migration> migrations,
  Encryption? encryption,
  bool readOnly,
  int? readers,
  Durability durability,
  bool groupCommit,
  Duration busyTimeout,
  Duration? pollExternalChanges,
  List<String> setup,
  List<SqliteExtension> extensions,
});

/// Opens and migrates a database. If either fails, nothing stays open.
Future<Database> openDatabase(OpenOptions options) async {
  _validate(options);
  final path = options.path == inMemoryPath ? null : absolutePath(options.path);
  final channel = Channel();
  final ChannelDatabase database;
  try {
    final call = Call((reply, _) => reply.first);
    channel.sendSecret(call, Operation.open, (e) => _encode(e, path, options));
    final engine = unwrap<int>(await call.outcome);
    database = ChannelDatabase(
      Handle(channel, engine, options.busyTimeout),
      options.pollExternalChanges,
    );
  } on Object {
    channel.dispose();
    rethrow;
  }
  if (options.migrations.isEmpty) return database;
  try {
    await migrate(database, database.migrationTransaction, options.migrations);
  } on Object {
    await database.close();
    rethrow;
  }
  return database;
}

/// Deletes a database that is not open.
Future<void> deleteDatabase(String path) async {
  if (path == inMemoryPath) return;
  final file = absolutePath(path);
  final (channel, call) = (Channel(), Call());
  try {
    channel.send(call, Operation.delete, prefix: (e) => e.text(file));
    unwrap<void>(await call.outcome);
  } finally {
    channel.dispose();
  }
}

void _validate(OpenOptions options) {
  if (options.readers case final readers? when readers < 1) {
    throw ArgumentError.value(readers, 'readers', 'Must be at least 1');
  }
  if (options.busyTimeout.isNegative) {
    throw ArgumentError.value(
      options.busyTimeout,
      'busyTimeout',
      'Must not be negative',
    );
  }
  if (options.pollExternalChanges case final interval?
      when interval <= Duration.zero) {
    throw ArgumentError.value(
      interval,
      'pollExternalChanges',
      'Must be positive',
    );
  }
}

void _encode(Encoder encoder, String? path, OpenOptions options) {
  const maxReaders = 1 << 16;
  encoder.optionalText(path);
  encodeEncryption(encoder, options.encryption);
  encoder
    ..flag(options.readOnly)
    ..u32((options.readers ?? 0).clamp(0, maxReaders))
    ..flag(options.durability == Durability.full)
    ..flag(options.groupCommit)
    ..i64(options.busyTimeout.inMicroseconds)
    ..u32(options.migrations.length)
    ..u32(options.setup.length);
  options.setup.forEach(encoder.text);
  encoder.u32(options.extensions.length);
  for (final extension in options.extensions) {
    encodeExtension(encoder, extension);
  }
}
