import '../channel/call.dart';
import '../channel/channel.dart';
import '../transport/platform.dart';
import '../wire/wire.dart';
import 'channel_database.dart';
import 'database.dart';
import 'handle.dart';
import 'migration.dart';

/// Opens and migrates a database. If either fails, nothing stays open.
Future<Database> openDatabase(
  String path,
  List<Migration> migrations,
  Duration? pollInterval,
  OpenOptions options,
) async {
  _validate(options, pollInterval);
  final file = path == inMemoryPath ? null : absolutePath(path);
  final (channel, call) = (Channel(), Call((reply, _) => reply.engineId));
  final Handle handle;
  try {
    void fields(Encoder encoder) => encodeOpen(encoder, file, options);
    channel.sendSecret(call, Operation.open, fields);
    handle = Handle(channel, unwrap(await call.outcome), options.busyTimeout);
  } on Object {
    channel.dispose();
    rethrow;
  }
  final database = ChannelDatabase(handle, pollInterval);
  if (migrations.isEmpty) return database;
  try {
    await migrate(
      database,
      database.migrationTransaction,
      migrations,
      lockTimeout: file == null ? null : options.busyTimeout,
    );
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
    channel.send(call, Operation.delete, fields: textFields(file));
    unwrap<void>(await call.outcome);
  } finally {
    channel.dispose();
  }
}

void _validate(OpenOptions options, Duration? poll) {
  final OpenOptions(:readers, busyTimeout: timeout) = options;
  if (readers != null && readers < 1) {
    throw ArgumentError.value(readers, 'readers', 'Must be at least 1');
  }
  if (timeout.isNegative) {
    throw ArgumentError.value(timeout, 'busyTimeout', 'Must not be negative');
  }
  if (poll != null && poll <= Duration.zero) {
    throw ArgumentError.value(poll, 'pollExternalChanges', 'Must be positive');
  }
}
