import 'dart:math';

import '../harness/lane.dart';
import '../messenger/gauges.dart';
import '../messenger/session.dart';
import '../messenger/story.dart';
import 'figures.dart';
import 'results.dart';
import 'table.dart';
import 'verdicts.dart';

/// The messenger's tables: one for each figure, by phase and library.
final class SessionReport {
  SessionReport(this._results, this._verdicts);

  final Results _results;
  final Verdicts _verdicts;

  List<String?> get tables => [
    _table('wall time', sessionTimeLane, Figure.wall),
    _table("the caller's CPU time", sessionCallerLane, Figure.callerCpu),
    _table("the process's CPU time", sessionTimeLane, Figure.processCpu),
    _table('longest gap', sessionGapLane, Figure.longestGap),
    _table('peak memory', sessionTimeLane, Figure.peakMemory),
    _table(
      'peak memory without mapped files',
      sessionGapLane,
      Figure.peakAnonymous,
    ),
  ];

  String? _table(String title, Lane lane, Figure figure) {
    if (!_results.outcomes.containsKey((lane.name, Results.ours))) return null;
    return table(
      'The messenger: $title',
      [
        'Phase',
        ..._results.libraries,
        'The best peer over livelite',
        'Target',
        'Verdict',
      ],
      [
        for (final phase in [...Phase.values, null])
          [
            phase?.title ?? '**The whole session**',
            for (final library in _results.libraries)
              _cell(_results.outcomes[(lane.name, library)], figure, phase),
            ..._judge(lane, figure, phase),
          ],
      ],
    );
  }

  String _cell(Outcome? outcome, Figure figure, Phase? phase) {
    if (outcome == null) return '';
    if (!outcome.isSound) return outcome.missing ?? '**failed**';
    final spread = _spread(outcome, figure, phase);
    return switch (figure) {
      Figure.wall ||
      Figure.callerCpu ||
      Figure.processCpu => asTime(spread.mean),
      Figure.longestGap => asTime(spread.highest),
      Figure.peakMemory || Figure.peakAnonymous => asBytes(spread.highest),
    };
  }

  /// The last three cells of a row.
  List<String> _judge(Lane lane, Figure figure, Phase? phase) {
    final outcome = _results.measured(lane.name);
    if (outcome == null) return const [];
    final ours = _spread(outcome, figure, phase);
    if (figure == Figure.longestGap) {
      if (phase == null) return const [];
      return [
        '',
        gapBounds,
        _verdicts.ofGap("gap in the messenger's ${phase.name}", ours),
      ];
    }
    final rivals = [
      for (final rival in _results.rivals(lane.name))
        _spread(rival, figure, phase),
    ]..sort((a, b) => a.mean.compareTo(b.mean));
    if (rivals.isEmpty) return const [];
    final ratio = rivals.first / ours;
    return [
      asRatio(ratio),
      if (phase == null && figure == Figure.wall) ...[
        'at least ${asTimes(sessionTarget)}',
        _verdicts.of('messenger', ratio, (r) => r >= sessionTarget),
      ],
      if (phase == null && figure == Figure.processCpu) ...[
        'over 1x',
        _verdicts.of('CPU of the messenger', ratio, (r) => r > 1),
      ],
    ];
  }
}

/// Of [phase], or without one of the whole session.
Spread _spread(Outcome outcome, Figure figure, Phase? phase) =>
    outcome.spread((round) {
      final values = (phase == null ? Phase.values : [phase]).map(
        (phase) => round.figures[figure.of(phase)]!,
      );
      return values.reduce(figure.addsUp ? (a, b) => a + b : max);
    });
