/// The limits on patched live results. `memory-stream` holds small streams to theirs.
library;

import '../harness/lane.dart';
import '../harness/measurement.dart';
import '../lanes/catalog.dart';
import 'checks.dart';
import 'messenger.dart';
import 'patching.dart';

const int _messages = 200000;

final Lane _shapes = _shapesLane(_messages, isEmissionOnly: false);
final Lane _tenfoldShapes = _shapesLane(10 * _messages, isEmissionOnly: true);

final List<Check> patchChecks = [
  for (final shape in Shape.values) ..._checksOf(shape),
  Check(
    'patch-edit',
    'One edit in a sorted live list of 100,000 against 100',
    sortedListLanes,
    (of) => of.last.median / of.first.median,
    5,
    Unit.times,
  ),
  Check(
    'patch-import',
    'A sync of 20,000 messages, under a stream of each shape against none',
    [
      _importLane([...Shape.values.where((shape) => shape.setUp == null)]),
      _importLane(const []),
    ],
    (of) => of.first.median / of.last.median,
    1.25,
    Unit.times,
  ),
];

List<Check> _checksOf(Shape shape) {
  double read(Measurement lane, Cost cost) => lane.figures[cost.of(shape)]!;
  Check ratio(String name, String title, Cost a, Cost b, double limit) => Check(
    'patch-${shape.name}-$name',
    '${shape.title}: $title',
    [_shapes],
    (of) => read(of.single, a) / read(of.single, b),
    limit,
    Unit.times,
    limitIsMinimum: b == Cost.emission,
  );
  return [
    ratio(
      'speed',
      'write to emission, speed-up over a select',
      Cost.select,
      Cost.emission,
      20,
    ),
    Check(
      'patch-${shape.name}-tenfold',
      '${shape.title}: write to emission, at ten times the size',
      [_tenfoldShapes, _shapes],
      (of) => read(of.first, Cost.emission) / read(of.last, Cost.emission),
      2.5,
      Unit.times,
    ),
    ratio(
      'first',
      'first result against a select',
      Cost.firstResult,
      Cost.firstSelect,
      1.5,
    ),
    if (shape.isTotal)
      Check(
        'patch-${shape.name}-memory',
        "${shape.title}: the stream's memory",
        [_shapes],
        (of) => read(of.single, Cost.streamBytes),
        null,
        Unit.bytes,
      )
    else
      ratio(
        'memory',
        "the stream's memory against its result",
        Cost.streamBytes,
        Cost.resultBytes,
        2,
      ),
  ];
}

Lane _shapesLane(int count, {required bool isEmissionOnly}) => Lane(
  'patch-shapes-$count',
  'Every patched shape, with ${grouped(count)} messages',
  (stage) => patchShapes(stage, count, isEmissionOnly: isEmissionOnly),
  schedule: Schedule.once,
);

Lane _importLane(List<Shape> shapes) => Lane(
  'patch-import-${shapes.length}',
  'A sync of 20,000 messages under ${shapes.length} streams',
  (stage) => importMessages(stage, _messages, shapes),
  schedule: Schedule.timed,
);
