/// The file that the ledger starts from: ten years of a small firm's accounts.
library;

import 'dart:math';

import '../../harness/driver.dart';
import '../app.dart';
import 'bank.dart';
import 'store.dart';

// A transaction is an `entry`, since TRANSACTION is a keyword. Amounts are in cents.
const List<String> _tables = [
  'CREATE TABLE account(id TEXT PRIMARY KEY, name TEXT NOT NULL) STRICT',
  'CREATE TABLE category(id TEXT PRIMARY KEY, name TEXT NOT NULL) STRICT',
  'CREATE TABLE entry(id TEXT PRIMARY KEY, '
      'account_id TEXT NOT NULL REFERENCES account, bank_id TEXT, '
      'date TEXT NOT NULL, payee TEXT NOT NULL, memo TEXT NOT NULL, '
      'category_id TEXT REFERENCES category, amount INTEGER NOT NULL, '
      'UNIQUE (account_id, bank_id)) STRICT',
];

const List<String> _indexes = [
  'CREATE INDEX entry_by_account ON entry(account_id, date, amount)',
  'CREATE INDEX entry_by_date ON entry(date, category_id, amount)',
  'CREATE INDEX entry_by_payee ON entry(payee)',
];

Future<void> createLedger(Connection db, {int length = historyLength}) async {
  await executeEach(db, _tables);
  for (final (table, ids) in [
    ('account', accounts),
    ('category', categories),
  ]) {
    await db.executeBatch('INSERT INTO $table VALUES (?, ?)', [
      for (final (index, id) in ids.indexed) [id, 'The $table ${index + 1}'],
    ]);
  }
  const batch = 50000;
  for (var first = 0; first < length; first += batch) {
    await importAll(db, transactions(first, min(batch, length - first)));
  }
  await executeEach(db, [
    ..._indexes,
    ...fullTextIndex('entry', 'rowid', ['payee', 'memo']),
  ]);
}
