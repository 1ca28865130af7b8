/// The ledger's dashboard: five queries whose figures have to agree.
library;

import '../../harness/driver.dart';
import '../../harness/lane.dart';
import '../app.dart';
import 'bank.dart';
import 'store.dart';

const Query _netWorth = Query(
  'SELECT sum(amount) AS worth, count(*) AS entries FROM entry',
  [],
  ['worth', 'entries'],
);

const Query _byCategory = Query(
  'SELECT category_id, sum(amount) AS total FROM entry GROUP BY category_id ORDER BY category_id',
  [],
  ['category_id', 'total'],
);

/// The latest 50 transactions of [account], each with the balance after it.
Query _runningBalance(String account) => Query(
  'SELECT id, date, payee, amount, (SELECT sum(amount) FROM entry WHERE account_id = ?1) '
  '- sum(amount) OVER (ORDER BY date DESC, id DESC) + amount AS balance '
  'FROM (SELECT id, date, payee, amount FROM entry WHERE account_id = ?1 '
  'ORDER BY date DESC, id DESC LIMIT 50) ORDER BY date DESC, id DESC',
  [account],
  const ['id', 'date', 'payee', 'amount', 'balance'],
);

/// The dashboard's queries, for a ledger of [length] transactions.
List<Query> dashboardQueries(int length) => [
  _netWorth,
  balances,
  _byCategory,
  _runningBalance(accounts.first),
  spending(dayOf(length).year),
];

/// The net worth that the results of [dashboardQueries] show. Throws unless they agree.
int agreedWorth(List<Rows> results) {
  final [[total], byAccount, byCategory, register, _] = results;
  int sum(Rows rows, String column) =>
      rows.fold(0, (sum, row) => sum + (row[column]! as int));
  final worth = total['worth']! as int;
  expectEqual(sum(byAccount, 'balance'), worth, 'sum of the balances');
  expectEqual(sum(byCategory, 'total'), worth, 'sum of the categories');
  expectEqual(
    register.first['balance'],
    byAccount.firstWhere((row) => row['id'] == accounts.first)['balance'],
    'running balance',
  );
  return worth;
}

/// Moves money between two accounts, by the transactions [number] and the next.
Future<void> transfer(Writer db, int number) {
  final [out, into] = transactions(number, 2);
  into.last = -(out.last! as int);
  return db.transaction((tx) async {
    await enter(tx, out);
    await enter(tx, into);
  });
}
