import 'dart:convert';
import 'dart:io';

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'helpers.dart';
import 'transfers.dart';

final String? _python = isBrowser
    ? null
    : Platform.environment['LIVELITE_SQLCIPHER_PYTHON'];

/// Exits without closing, so that commits in WAL mode stay in the WAL.
const String _program = '''
import os, sys, sqlcipher3
path, key, settings, script = sys.argv[1:]
db = sqlcipher3.connect(path)
db.execute("PRAGMA key = '%s'" % bytes.fromhex(key).decode().replace("'", "''"))
db.executescript(settings)
assert db.execute("PRAGMA cipher_version").fetchone()[0].startswith("4.")
print(db.execute("PRAGMA cipher_integrity_check").fetchall() if os.path.getsize(path) else [])
db.executescript(script)
print(db.execute("SELECT count(*) FROM t").fetchone()[0], flush=True)
os._exit(0)
''';

/// Runs [script] in real SQLCipher, and expects [rows] in `t` afterwards.
Future<void> _inSqlCipher(
  String path,
  String key,
  String script,
  int rows, [
  String settings = '',
]) async {
  final arguments = [
    '-c',
    _program,
    path,
    hex(utf8.encode(key)),
    settings,
    script,
  ];
  final child = await Child.start(_python!, arguments);
  expect(await child.output(), ['[]', '$rows']);
}

void main() {
  // Users have files like these. If one stops opening, mend the code: never
  // make the fixture again.
  allSecrets.forEach((name, encryption) {
    test('a stored file with a $name opens', () async {
      final fixture =
          'test/files/fixtures/${name.toLowerCase().replaceAll(' ', '_')}.base64';
      final text = (await projectText(fixture)).replaceAll('\n', '');
      final db = await openAt(await saved(base64.decode(text)), encryption);
      expect(await db.column('SELECT * FROM pinned'), [marker]);
    });
  });

  group(
    'real SQLCipher 4',
    skip: _python == null ? 'LIVELITE_SQLCIPHER_PYTHON is not set' : null,
    () {
      for (final (name, key, settings) in [
        ('sqlCipher4 key', "x'${hex(rawKey)}'", ''),
        ('sqlCipher4 passphrase', passphrase, ''),
        (
          'sqlCipher4 salted key',
          "x'${hex(rawKey)}${hex(salt)}'",
          'PRAGMA cipher_plaintext_header_size = 32',
        ),
        (
          'sqlCipher3 key',
          "x'${hex(rawKey)}'",
          'PRAGMA cipher_compatibility = 3',
        ),
        (
          'sqlCipher3 passphrase',
          passphrase,
          'PRAGMA cipher_compatibility = 3',
        ),
      ]) {
        final encryption = allSecrets[name];

        test('makes a file with a $name that we open, with its WAL', () async {
          final path = tempPath();
          final script =
              'CREATE TABLE t(v); ${fill(20)}; PRAGMA journal_mode = WAL; ${fill(20)}';
          await _inSqlCipher(path, key, script, 40, settings);
          expect(File('$path-wal').lengthSync(), greaterThan(20000));
          await expectWholeFile(path, encryption, 40);
        });

        test('opens our file with a $name, beside us', () async {
          final path = tempPath();
          final db = await openFilled(path, encryption);
          await _inSqlCipher(path, key, fill(5), 25, settings);
          await expectWhole(db, 25);
        });

        test('opens a backup of a file that we rekeyed to a $name', () async {
          final path = tempPath();
          final db = await openFilled(path, chaChaKey);
          await db.rekey(encryption);
          await db.backup('$path.copy');
          await _inSqlCipher('$path.copy', key, '', 20, settings);
        });
      }

      test("and we both take a passphrase x'…' for a key", () async {
        final (path, key) = (tempPath(), "x'${hex(rawKey)}'");
        await _inSqlCipher(path, key, 'CREATE TABLE t(v); ${fill(20)}', 20);
        await expectWholeFile(
          path,
          Encryption.passphrase(key, cipher: Cipher.sqlCipher4),
        );
      });
    },
  );
}
