import '../channel/call.dart';
import '../channel/channel.dart';
import '../errors.dart';
import '../transport/platform.dart';
import '../wire/wire.dart';
import 'channel_database.dart';
import 'database.dart';
import 'handle.dart';
import 'imports.dart';
import 'migration.dart';
import 'own_channel.dart';

/// Opens and migrates a database. If either fails, nothing stays open.
Future<Database> openDatabase(
  String path,
  List<Migration> migrations,
  Duration? pollInterval,
  Seed? seed,
  Uri? webAssets,
  OpenOptions options,
) async {
  _validate(options, pollInterval);
  useWebAssets(webAssets);
  final file = path == inMemoryPath ? null : absolutePath(path);
  if (seed != null && file != null) {
    await seedFile(file, seed, migrations, options);
  }
  void fields(Encoder encoder) => encodeOpen(encoder, file, options);
  final handle = seed != null && file == null
      ? await seedMemory(seed, migrations, options)
      : await openHandle(
          Operation.open,
          fields,
          options.busyTimeout,
          isInMemory: file == null,
          file: file,
        );
  if (isWeb) handle.webOptions = options;
  if (isWeb && file != null) {
    // A file that has gone would come back empty, and without its migrations.
    handle.channel.reopenWith(
      (encoder) =>
          encodeOpen(encoder, file, handle.webOptions!, mustExist: true),
    );
  }
  final database = ChannelDatabase(handle, migrations, pollInterval);
  if (migrations.isEmpty) return database;
  try {
    await migrate(
      database,
      database.migrationTransaction,
      migrations,
      lockTimeout: file == null ? null : options.busyTimeout,
      channel: isWeb ? handle.channel : null,
    );
  } on Object {
    await database.close();
    rethrow;
  }
  return database;
}

/// Opens a database on a new channel, by [operation].
Future<Handle> openHandle(
  Operation operation,
  Fields fields,
  Duration busyTimeout, {
  required bool isInMemory,
  String? file,
}) async {
  final channel = Channel(isInMemory: isInMemory);
  // In a browser, a file outlives its engine, and two workers number theirs alike.
  final call = Call((reply, _) => isWeb ? file ?? channel : reply.engineId);
  try {
    channel.sendSecret(call, operation, fields);
    return Handle(channel, unwrap(await call.outcome), busyTimeout);
  } on Object {
    channel.dispose();
    rethrow;
  }
}

/// Deletes a database that is not open.
Future<void> deleteDatabase(String path, Uri? webAssets) async {
  useWebAssets(webAssets);
  if (path == inMemoryPath) return;
  final file = absolutePath(path);
  await onOwnChannel((channel) async {
    final call = Call();
    channel.send(call, Operation.delete, fields: textFields(file));
    unwrap<void>(await call.outcome);
  });
}

/// Whether there is a file at [path], be it a database or not.
Future<bool> fileExists(String path) => onOwnChannel((channel) async {
  try {
    return !await isMissing(channel, absolutePath(path));
  } on SqlException {
    // Natively it is a folder, or has none. A browser's storage has failed.
    if (isWeb) rethrow;
    return false;
  }
});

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
