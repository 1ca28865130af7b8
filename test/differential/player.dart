/// Runs a workload through livelite, and compares it with the shell's answer.
library;

import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'comparison.dart';
import 'gauge.dart';
import 'steps.dart';
import 'stock.dart';

/// Opens the database under test.
typedef Opener = Future<Database> Function(List<Migration> migrations);

final class _RollBack implements Exception {}

/// Throws a [TestFailure] at the first difference.
final class Player {
  Player(this._steps, this._answer, this._gauge)
    : _numbers = {
        for (final (number, step) in flatten(_steps).indexed) step: number,
      };

  final List<Step> _steps;
  final Answer _answer;
  final Gauge _gauge;
  final Map<Step, int> _numbers;
  Database? _db;

  /// Runs the steps on the database that [open] gives, and returns that.
  Future<Database> play(Opener open) async {
    final db = _db = await open([]);
    await _playAll(_steps, db);
    return db;
  }

  /// Like [play], with each step as a migration. One that rolls back makes the
  /// opening fail, which only a database that [isFile] outlives.
  Future<Database> migrate(Opener open, {required bool isFile}) async {
    Migration of(Block block) => Migration((tx) => _playBlock(block, tx));
    final blocks = _steps.cast<Block>();
    final kept = blocks.takeWhile((block) => !block.rollsBack).map(of).toList();
    try {
      if (!isFile) return await open(kept);
      await open(blocks.map(of).toList());
      fail('The last migration did not fail.');
    } on MigrationException catch (error) {
      if (error.cause is! _RollBack) fail('${error.message}\n${error.cause}');
    }
    final db = await open([]);
    expect(await db.scalar('PRAGMA user_version'), kept.length);
    return db;
  }

  Future<void> _playAll(List<Step> steps, WriteContext context) async {
    for (final step in steps) {
      final errors = <SqlException>[];
      final lines = await _gauge.around(
        step,
        () => _orError(_play(step, context, errors), errors),
        db: _db,
        isInTransaction: context is Transaction,
      );
      final number = _numbers[step]!;
      compareLines(
        'Step $number, "${step.name}",',
        lines,
        _answer.steps[number],
        note: errors.take(3).join('\n'),
      );
    }
  }

  Future<void> _playBlock(Block block, Transaction tx) async {
    await _playAll(block.steps, tx);
    if (block.rollsBack) throw _RollBack();
  }

  Future<List<String>> _play(
    Step step,
    WriteContext context,
    List<SqlException> errors,
  ) async {
    Future<List<String>> execute(String sql, List<Object?> values) async => [
      '${(await context.execute(sql, values)).affectedRows}',
    ];
    switch (step) {
      case Statement(:final sql):
        return execute(sql, []);
      case Query(:final sql):
        final rows = <String>[];
        await for (final chunk in context.selectChunks(
          sql,
          const <Object?>[],
          20000,
        )) {
          _gauge.lookAtQuery();
          rows.addAll(chunk.map((row) => '${row.at(0)}'));
        }
        return rows;
      case Batch(:final sql, :final sets):
        return ['${await context.executeBatch(sql, sets)}'];
      case Burst(:final calls):
        final all = await Future.wait([
          for (final (sql, values) in calls)
            _orError(execute(sql, values), errors),
        ]);
        return [for (final lines in all) ...lines];
      case Script(:final sql):
        await context.executeScript(sql);
      case Block():
        await context
            .transaction((tx) => _playBlock(step, tx))
            .onError<_RollBack>((_, _) {});
      case BesideSnapshot(:final steps):
        await _db!.readTransaction((_) => _playAll(steps, context));
      case Checkpoint():
        await _db!.checkpoint();
    }
    return [];
  }
}

/// The [lines], or one for the error, which joins [errors].
Future<List<String>> _orError(
  Future<List<String>> lines,
  List<SqlException> errors,
) => lines.onError<SqlException>((error, _) {
  errors.add(error);
  return [errorLine(error.code)];
});
