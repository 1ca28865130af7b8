import '../harness/lane.dart';
import '../harness/measurement.dart';
import '../lanes/catalog.dart';
import '../livelite/checks.dart';
import '../livelite/probes.dart';
import '../runner/plan.dart';
import 'figures.dart';
import 'results.dart';

/// The results as Markdown tables, with a verdict against each target.
final class Report {
  Report(this._results) {
    summary = [
      '${_results.conditions}.\n',
      _comparison('Headline lanes', headlineLanes),
      _comparison('Other lanes', parityLanes),
      _comparison('Sorted live lists', sortedListLanes),
      _comparison('On one core', oneCoreLanes),
      _comparison('Beside a busy thread', busyLanes),
      _floor(),
      _costs(),
      _checks(),
      _probes(),
    ].nonNulls.join('\n');
  }

  /// How far from the floor a bulk lane may be.
  static const double _floorLimit = 1.5;

  final Results _results;
  late final String summary;

  /// The targets that were missed in one round or more.
  final List<String> shortfalls = [];

  /// Every figure, for each library on each lane.
  late final String details =
      _table(
        'Every figure',
        ['Lane', 'Library', 'Median', 'Against livelite', 'p99'] +
            ['Caller CPU', 'Process CPU', 'Peak memory', 'Longest gap'],
        [
          for (final lane in allLanes)
            for (final contender in [..._results.libraries, Results.floor])
              ?_detailRow(lane, contender),
        ],
      ) ??
      '';

  /// A target is met, or missed, only if it is so in every round. Where two
  /// libraries are compared, [ifSplit] can say that neither is ahead.
  String _verdict(
    String subject,
    Spread figure,
    bool Function(double) holds, {
    String? ifSplit,
  }) {
    if (figure.values.every(holds)) return 'met';
    final isSplit = figure.values.any(holds);
    if (isSplit && ifSplit != null) return ifSplit;
    shortfalls.add(isSplit ? '$subject (unclear)' : subject);
    return isSplit ? 'unclear' : '**missed**';
  }

  /// The median, or why there is none.
  String _median(Lane lane, String contender) =>
      switch (_results.outcomes[(lane.name, contender)]) {
        null => '',
        Outcome(:final missing?) => missing,
        Outcome(failure: _?) => '**failed**',
        final outcome => asTime(outcome.median.mean),
      };

  String? _comparison(String heading, List<Lane> lanes) => _table(
    heading,
    [
      'Lane',
      Results.ours,
      for (final (:name, :blocks) in _results.peers)
        blocks ? '$name (blocks)' : name,
      ...['Speed-up', 'At least', 'Aim', 'Verdict'],
    ],
    [
      for (final lane in lanes)
        if (_results.outcomes.containsKey((lane.name, Results.ours)))
          [
            lane.title,
            for (final library in _results.libraries) _median(lane, library),
            ...?_againstTarget(lane),
          ],
    ],
  );

  List<String>? _againstTarget(Lane lane) {
    final speedUp = _results.speedUp(lane.name);
    if (speedUp == null) return null;
    final Target(:atLeast, :aim) = lane.target;
    final verdict = _verdict(
      lane.name,
      speedUp,
      (ratio) => ratio >= atLeast,
      ifSplit: lane.target == Target.noSlower ? 'level' : null,
    );
    return [
      asRatio(speedUp),
      asTimes(atLeast),
      aim == null ? '' : asTimes(aim),
      aim != null && speedUp.lowest >= aim ? 'aim met' : verdict,
    ];
  }

  String? _floor() {
    final rows = <List<String>>[];
    for (final lane in sharedLanes) {
      final ours = _results.measured(lane.name);
      final floor = _results.measured(lane.name, Results.floor);
      if (ours == null || floor == null) continue;
      final ratio = ours.median / floor.median;
      rows.add([
        lane.title,
        asTime(ours.median.mean),
        asTime(floor.median.mean),
        asRatio(ratio),
        if (lane.isBulk) ...[
          asTimes(_floorLimit),
          _verdict('floor of ${lane.name}', ratio, (r) => r <= _floorLimit),
        ],
      ]);
    }
    return _table('Against bare SQLite in a Rust loop', [
      ...['Lane', Results.ours, 'Floor', 'Times the floor', 'At most'],
      'Verdict',
    ], rows);
  }

  String? _costs() {
    final rows = <List<String>>[];
    for (final lane in sharedLanes) {
      final ours = _results.measured(lane.name);
      if (ours == null || lane.schedule != Schedule.full) continue;
      final gap = ours.spread((round) => round.longestGap!);
      rows.add([
        lane.title,
        asTime(gap.highest),
        _verdict('gap in ${lane.name}', gap, (g) => g < gapLimitMicroseconds),
        asTime(ours.spread((round) => round.callerCpu!).mean),
        asTime(ours.processCpu.mean),
        if (_results.rival(lane.name) case final rival?) ...[
          asTime(rival.processCpu.mean),
          _verdict(
            'CPU of ${lane.name}',
            ours.processCpu / rival.processCpu,
            (ratio) => ratio <= 1,
            ifSplit: 'level',
          ),
        ],
      ]);
    }
    return _table("livelite's event-loop gaps and CPU time", [
      ...['Lane', 'Longest gap', 'Under ${asTime(gapLimitMicroseconds)}'],
      ...['Caller CPU', 'Process CPU', "The faster peer's", 'No higher'],
    ], rows);
  }

  String? _checks() => _table(
    'Limits',
    ['Check', 'Measured', 'Limit', 'Verdict'],
    [for (final check in checks) ?_checkRow(check)],
  );

  List<String>? _checkRow(Check check) {
    final outcomes = [
      for (final lane in check.lanes)
        ?_results.outcomes[(lane.name, Results.ours)],
    ];
    if (outcomes.length < check.lanes.length) return null;
    if (outcomes.any((outcome) => !outcome.isSound)) {
      return [check.title, '**failed**'];
    }
    final figure = Spread([
      for (var round = 0; round < outcomes.first.rounds.length; round++)
        check.figure([for (final outcome in outcomes) outcome.rounds[round]]),
    ]);
    final show = switch (check.unit) {
      Unit.times => asTimes,
      Unit.microseconds => asTime,
      Unit.bytes => asBytes,
    };
    return [
      check.title,
      check.unit == Unit.times ? asRatio(figure) : show(figure.highest),
      if (check.limit case final limit?) ...[
        '${check.limitIsMinimum ? 'at least' : 'under'} ${show(limit)}',
        _verdict(check.name, figure, check.isKeptBy),
      ],
    ];
  }

  String? _probes() => _table(
    'Design probes',
    ['Question', 'Way', 'Median', 'Process CPU'],
    [
      for (final MapEntry(key: question, value: lanes) in probes.entries)
        for (final lane in lanes)
          if (_results.outcomes[(lane.name, Results.ours)] case final outcome?)
            [
              question,
              lane.title,
              _median(lane, Results.ours),
              if (outcome.isSound) asTime(outcome.processCpu.mean),
            ],
    ],
  );

  List<String>? _detailRow(Lane lane, String contender) {
    final outcome = _results.outcomes[(lane.name, contender)];
    if (outcome == null) return null;
    final ours = _results.measured(lane.name);
    String time(double? Function(Measurement) figure, {bool worst = false}) {
      final spread = Spread(outcome.rounds.map(figure).nonNulls);
      if (spread.values.isEmpty) return '';
      return asTime(worst ? spread.highest : spread.mean);
    }

    return [
      lane.name,
      contender,
      _median(lane, contender),
      if (outcome.isSound) ...[
        ours == null || ours == outcome
            ? ''
            : asRatio(outcome.median / ours.median),
        time((round) => round.p99),
        time((round) => round.callerCpu),
        time((round) => round.processCpu),
        asBytes(outcome.spread((round) => round.peakBytes.toDouble()).highest),
        time((round) => round.longestGap, worst: true),
      ],
    ];
  }
}

/// Leaves out the columns that are empty, and the table if all of them are.
/// A column of figures is aligned to the right.
String? _table(String heading, List<String> header, List<List<String>> rows) {
  if (rows.isEmpty) return null;
  String cell(List<String> row, int column) =>
      row.elementAtOrNull(column) ?? '';
  final columns = [
    for (var column = 0; column < header.length; column++)
      if (rows.any((row) => cell(row, column).isNotEmpty)) column,
  ];
  final figure = RegExp(r'^[\d.,]+(x| [nµm]?s$| [KM]B$)');
  String rule(int column) =>
      rows.any((row) => figure.hasMatch(cell(row, column))) ? '---:' : '---';
  String line(List<String> row) =>
      '| ${columns.map((column) => cell(row, column)).join(' | ')} |';
  return [
    '### $heading\n',
    line(header),
    '|${columns.map(rule).join('|')}|',
    ...rows.map(line),
    '',
  ].join('\n');
}
