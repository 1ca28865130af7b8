import 'dart:typed_data';

import 'encoder.dart';

/// The path that stands for an in-memory database.
const String inMemoryPath = ':memory:';

/// Throws unless [path] can name a file.
void requireFileName(String path) {
  if (path.isEmpty || path == inMemoryPath || path.contains('\u0000')) {
    throw ArgumentError.value(path, 'path', 'Must name a file');
  }
}

/// What a commit survives. None of these lets the file become corrupt.
enum Durability {
  /// A commit survives the process. Power loss can undo the last second.
  normal,

  /// The default. A commit is synced to the disk before its future completes.
  synced,

  /// As [synced]. On Apple's systems each commit also flushes the drive's cache.
  full,
}

/// How a file is encrypted. Its settings are fixed, as part of the file format.
enum Cipher {
  /// ChaCha20-Poly1305, as SQLite3 Multiple Ciphers writes it.
  chaCha20,

  /// AES-256 with HMAC-SHA512, as SQLCipher 4 writes it by default.
  sqlCipher4,
}

/// [Cipher], and what it cannot gain, in the order of the core's numbers.
enum _Format { chaCha20, sqlCipher4, sqlCipher3 }

/// The key of an encrypted database.
final class Encryption {
  /// A [key] of 32 random bytes, which is used as it is.
  ///
  /// With a [salt] of 16 random bytes, the file's first 32 bytes stay plain, as
  /// iOS needs in an App Group. The file then lacks its salt, so keep that with
  /// the key. Both are copied, so the caller can wipe its own.
  ///
  /// A [Cipher.sqlCipher4] file cannot be read without its salt, and does not
  /// authenticate the plain bytes. ChaCha20 uses a salt only to stretch a passphrase, so
  /// there any 16 bytes open the file. Giving a salt for a file without a plain header,
  /// or the reverse, fails with code 26; `rekey` converts either way. Backups have a
  /// plain header too, but a file that is attached with a `KEY` of its own does not.
  Encryption.key(
    Uint8List key, {
    Cipher cipher = Cipher.chaCha20,
    Uint8List? salt,
  }) : _format = _Format.values[cipher.index],
       _key = Uint8List(key.length + (salt?.length ?? 0))
         ..setAll(0, key)
         ..setAll(key.length, salt ?? const <int>[]),
       _passphrase = null {
    if (key.length != 32) {
      throw ArgumentError(
        'A key must have 32 bytes, not ${key.length}. '
        'For a password, use Encryption.passphrase.',
      );
    }
    if (salt != null && salt.length != 16) {
      throw ArgumentError('A salt must have 16 bytes, not ${salt.length}.');
    }
  }

  /// A [passphrase], from which a key is derived each time the file is opened.
  ///
  /// Text of the form `x'…'`, or `raw:` and a key, is taken as a key and not stretched.
  Encryption.passphrase(String passphrase, {Cipher cipher = Cipher.chaCha20})
    : this._stretched(passphrase, _Format.values[cipher.index]);

  /// The [passphrase] of a file as SQLCipher 3 writes it by default.
  ///
  /// It is for files that exist already: the other ciphers are stronger.
  Encryption.sqlCipher3(String passphrase)
    : this._stretched(passphrase, _Format.sqlCipher3);

  Encryption._stretched(String passphrase, this._format)
    : _key = null,
      _passphrase = passphrase {
    if (passphrase.isEmpty) {
      throw ArgumentError('An empty passphrase would encrypt nothing.');
    }
  }

  final _Format _format;

  /// With the salt after it, if there is one.
  final Uint8List? _key;
  final String? _passphrase;

  @override
  String toString() => 'Encryption(${_format.name})';
}

/// A SQLite extension: native code that the app trusts.
///
/// It must call SQLite through the table that its entry point is given, as
/// `SQLITE_EXTENSION_INIT2` arranges.
///
/// Build it with `sqlite3ext.h`, and without `SQLITE_CORE`. It can set a commit,
/// rollback, update or WAL hook at any time, which runs beside livelite's own. While it
/// has one, each write commits by itself. What a WAL hook returns is ignored, since the
/// commit has happened. On the web an extension is an [ArgumentError].
final class SqliteExtension {
  /// The library at [path]. SQLite guesses the [entryPoint] if none is given.
  SqliteExtension.file(String path, {String? entryPoint})
    : _path = path,
      _entryPoint = entryPoint,
      _address = 0;

  /// An extension that is already in the process, by the address of its
  /// [entryPoint]. It has to stay loaded.
  SqliteExtension.address(int entryPoint)
    : _path = null,
      _entryPoint = null,
      _address = entryPoint {
    if (entryPoint == 0) {
      throw ArgumentError('The address of an entry point cannot be 0.');
    }
  }

  final String? _path;
  final String? _entryPoint;
  final int _address;
}

/// What the core is told when a database is opened.
typedef OpenOptions = ({
  int newestVersion,
  Encryption? encryption,
  bool readOnly,
  int? readers,
  Durability? durability,
  bool groupCommit,
  Duration busyTimeout,
  bool? foreignKeys,
  bool? doubleQuotedStrings,
  String? locale,
  List<String> setup,
  List<SqliteExtension> extensions,
});

/// [options] as they are after a rekey.
OpenOptions withKey(OpenOptions options, Encryption? encryption) => (
  newestVersion: options.newestVersion,
  encryption: encryption,
  readOnly: options.readOnly,
  readers: options.readers,
  durability: options.durability,
  groupCommit: options.groupCommit,
  busyTimeout: options.busyTimeout,
  foreignKeys: options.foreignKeys,
  doubleQuotedStrings: options.doubleQuotedStrings,
  locale: options.locale,
  setup: options.setup,
  extensions: options.extensions,
);

/// Appends an open request. [path] is null for an in-memory database.
void encodeOpen(
  Encoder encoder,
  String? path,
  OpenOptions options, {
  bool mustExist = false,
}) {
  const maxReaders = 1 << 16;
  encoder
    ..optionalText(path)
    ..flag(mustExist);
  encodeEncryption(encoder, options.encryption);
  encoder
    ..flag(options.readOnly)
    ..u32((options.readers ?? 0).clamp(0, maxReaders))
    ..u8((options.durability?.index ?? -1) + 1)
    ..flag(options.groupCommit)
    ..i64(options.busyTimeout.inMicroseconds)
    ..u32(options.newestVersion);
  _encodeChoice(encoder, options.foreignKeys);
  _encodeChoice(encoder, options.doubleQuotedStrings);
  encoder
    ..optionalText(options.locale)
    ..u32(options.setup.length);
  options.setup.forEach(encoder.text);
  encoder.u32(options.extensions.length);
  for (final extension in options.extensions) {
    _encodeExtension(encoder, extension);
  }
}

/// Appends a key as the core reads it.
void encodeEncryption(Encoder encoder, Encryption? encryption) {
  if (encryption == null) return encoder.u8(0);
  encoder
    ..u8(encryption._format.index + 1)
    ..optionalText(encryption._passphrase);
  if (encryption._key case final key?) encoder.blob(key);
}

void _encodeChoice(Encoder encoder, bool? choice) {
  encoder.flag(choice != null);
  if (choice != null) encoder.flag(choice);
}

void _encodeExtension(Encoder encoder, SqliteExtension extension) {
  encoder.optionalText(extension._path);
  if (extension._path == null) return encoder.i64(extension._address);
  encoder.optionalText(extension._entryPoint);
}
