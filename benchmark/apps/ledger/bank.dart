/// A stand-in for the ledger's bank. Its data is seeded, so each run is alike.
library;

import 'dart:math';

import '../vocabulary.dart';

/// The transactions that the file starts with. They are numbered from 0, by date.
const int historyLength = 500000;

const int firstYear = 2016, lastYear = 2025;

/// The history ends in August, so that all later transactions are of the same year.
const int _days = 3520;

/// The ids of the accounts. Here and below, the first is the busiest.
final List<String> accounts = _uuids(12, Random(1));

final List<String> categories = _uuids(40, Random(2));

final List<String> payees = () {
  final random = Random(3);
  String word() => vocabulary[100 + zipf(random, vocabulary.length - 100)];
  return [
    for (var payee = 0; payee < 3000; payee++)
      [
        for (var left = 2 + random.nextInt(2); left > 0; left--) word(),
      ].join(' ').toUpperCase(),
  ];
}();

/// The columns of a [transaction], in its order.
const List<String> transactionColumns = [
  ...['id', 'account_id', 'bank_id', 'date'],
  ...['payee', 'memo', 'category_id', 'amount'],
];

/// The date of the transaction with [number].
DateTime dayOf(int number) =>
    DateTime.utc(firstYear, 1, 1 + number * _days ~/ historyLength);

/// The transaction with [number].
///
/// The app gives it its key. So each [download] of it has another, and only the
/// bank's id tells that it is known.
List<Object?> transaction(int number, {int download = 0}) {
  final random = Random(number);
  final payee = zipf(random, payees.length);
  final cents = pow(10, 2 + 2.5 * random.nextDouble()).round();
  return [
    _uuid(Random((download + 1) * 10000000 + number)),
    accounts[zipf(random, accounts.length)],
    '${1000000000 + number * 7}',
    dayOf(number).toIso8601String().substring(0, 10),
    payees[payee],
    [
      for (var left = random.nextInt(7); left > 0; left--) anyWord(random),
    ].join(' '),
    random.nextInt(20) == 0 ? null : categories[payee % categories.length],
    random.nextInt(10) == 0 ? 9 * cents : -cents,
  ];
}

List<List<Object?>> transactions(int first, int count, {int download = 0}) => [
  for (var number = first; number < first + count; number++)
    transaction(number, download: download),
];

List<String> _uuids(int count, Random random) => [
  for (var made = 0; made < count; made++) _uuid(random),
];

/// Of version 4, so keys come in no order.
String _uuid(Random random) {
  String hex(int digits) =>
      random.nextInt(1 << 4 * digits).toRadixString(16).padLeft(digits, '0');
  return '${hex(8)}-${hex(4)}-4${hex(3)}-${'89ab'[random.nextInt(4)]}${hex(3)}-${hex(4)}${hex(8)}';
}
