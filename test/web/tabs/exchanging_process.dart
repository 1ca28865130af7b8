/// Takes pairs of a path and a key, which is empty for none. Copies each row
/// that the web wrote to that file, and exports it to `PATH.out`.
library;

import 'dart:convert';
import 'dart:io';

import 'package:livelite/livelite.dart';

Future<void> main(List<String> arguments) async {
  for (var at = 0; at < arguments.length; at += 2) {
    final (path, text) = (arguments[at], arguments[at + 1]);
    final key = text.isEmpty
        ? null
        : Encryption.key(utf8.encode(text.padRight(32)));
    final db = await Database.open(path, encryption: key);
    await db.execute("INSERT INTO t SELECT replace(v, 'web', 'VM') FROM t");
    await db
        .export(encryption: key)
        .cast<List<int>>()
        .pipe(File('$path.out').openWrite());
    await db.close();
  }
}
