/// The limits on a pager.
library;

import '../harness/lane.dart';
import '../lanes/catalog.dart';
import 'checks.dart';
import 'paging.dart';

const int _few = 20000, _many = 2000000;

final List<Check> pagingChecks = [
  for (final order in PagedOrder.values)
    _atMostTwice(
      'pager-page-${order.name}',
      'A page by `${order.sql}`, in 2 million rows against 20,000',
      [_pages(order, _many), _pages(order, _few)],
    ),
  _atMostTwice('pager-page-select', 'A page against a keyset select', [
    _pages(PagedOrder.time, _many),
    _lane('keyset-page', _many, (stage) => selectPages(stage, _many)),
  ]),
  _atMostTwice('pager-jump', 'A jump in 2 million rows against 20,000', [
    _jumps(_many),
    _jumps(_few),
  ]),
  _atMostTwice('pager-jump-select', 'A jump against a keyset select', [
    _jumps(_many),
    _lane('keyset-jump', _many, (stage) => selectJumps(stage, _many)),
  ]),
  _atMostTwice(
    'pager-far-write',
    'A write far from a window, against no pager',
    [
      for (final hasPager in [true, false])
        _lane(
          hasPager ? 'far-write' : 'lone-write',
          _few,
          (stage) => writeFarAway(stage, hasPager: hasPager),
        ),
    ],
  ),
  Check(
    'pager-memory',
    'Growth of memory over a scroll of 100,000 rows',
    [
      _lane(
        'scroll',
        _many,
        (stage) => scroll(stage, 100000),
        Schedule.watched,
      ),
    ],
    (of) => of.single.grownBytes.toDouble(),
    // Page caches may still grow by a few megabytes. The rows themselves would take 13.
    4e6,
    Unit.bytes,
  ),
];

Check _atMostTwice(String name, String title, List<Lane> lanes) => Check(
  name,
  title,
  lanes,
  (of) => of.first.median / of.last.median,
  2,
  Unit.times,
);

Lane _pages(PagedOrder order, int count) =>
    _lane('pages-${order.name}', count, (stage) => loadPages(stage, order));

Lane _jumps(int count) => _lane('jumps', count, (stage) => jump(stage, count));

Lane _lane(
  String name,
  int count,
  Future<Workload> Function(Stage) setUp, [
  Schedule schedule = Schedule.timed,
]) => Lane(
  'pager-$name-$count',
  'Paging, $name in ${grouped(count)} rows',
  setUp,
  schedule: schedule,
  seed: longChat(count),
);
