import 'package:livelite/livelite.dart';

import '../support/support.dart';

/// A database whose full-text table `f(body)` holds [texts].
Future<Database> openIndex(
  Iterable<String> texts, [
  String tokenizer = 'fold',
]) async {
  final db = await openTemp(
    schema: "CREATE VIRTUAL TABLE f USING fts5(body, tokenize = '$tokenizer')",
  );
  await db.executeBatch('INSERT INTO f VALUES (?)', [
    for (final text in texts) [text],
  ]);
  return db;
}
