import 'package:flutter/widgets.dart';
import 'package:flutter_test/flutter_test.dart';
import 'package:livelite/adapter.dart';
import 'package:livelite_flutter/livelite_flutter.dart';

import 'support.dart';

/// The height of a widget test's screen.
const screenHeight = 600.0;

/// A [LiveListView] on the table of [testWithRows], and ways to drive it.
class ListScreen {
  ListScreen(
    this.tester,
    this.db, {
    this.reverse = false,
    int pageSize = 50,
    int maxRows = 500,
  }) : pager = CountingPager(
         db.pager(
           'SELECT * FROM item ORDER BY place',
           [],
           key: 'id',
           pageSize: pageSize,
           maxRows: maxRows,
         ),
       );

  final WidgetTester tester;
  final Database db;
  final bool reverse;
  final controller = ScrollController();
  CountingPager pager;

  /// What the list is given in place of [pager].
  Pager? given;
  int builds = 0;

  Future<void> mount({
    EdgeInsets? padding,
    double height = screenHeight,
    Duration duration = const Duration(milliseconds: 200),
  }) => tester.pumpWidget(
    app(
      Align(
        alignment: Alignment.topLeft,
        child: SizedBox(
          height: height,
          child: LiveListView(
            pager: given ?? pager,
            reverse: reverse,
            controller: controller,
            padding: padding,
            animationDuration: duration,
            loading: const Text('loading'),
            empty: const Text('empty'),
            error: (context, error) => Text('$error'),
            itemBuilder: (context, row) {
              builds++;
              return Tile(row.get('id'), row.get('height'));
            },
          ),
        ),
      ),
    ),
  );

  Future<ListScreen> show() async {
    await mount();
    await settle();
    return this;
  }

  Iterable<TileState> get tiles =>
      tester.stateList<TileState>(find.byType(Tile));

  /// How far each row on screen is from the edge at which the list starts, in the list's order.
  Map<int, double> get rows {
    final list = tester.getRect(find.byType(LiveListView));
    return {
      for (final tile in tiles)
        tile.widget.id: reverse
            ? list.bottom - tile.rect.bottom
            : tile.rect.top - list.top,
    };
  }

  /// Where the last row on screen ends.
  double get end => rows.values.last + tiles.last.widget.height;

  Future<void> frame() async {
    await db.settled();
    await pager.latestCall;
    await tester.pump(const Duration(milliseconds: 50));
    await Future<void>.delayed(Duration.zero);
  }

  /// Draws frames until nothing loads or moves, and runs [check] after each.
  Future<void> settle([void Function()? check]) async {
    for (var frames = 0; frames < 500; frames++) {
      final calls = pager.calls;
      await frame();
      check?.call();
      if (calls == pager.calls && !tester.binding.hasScheduledFrame) return;
    }
    fail('The list does not come to rest.');
  }

  Future<void> write(String sql, [void Function()? check]) async {
    await db.executeScript(sql);
    await settle(check);
  }

  /// Runs [sql], and expects the row [id] to stay where it is in every frame.
  Future<void> expectStill(int id, String sql) {
    final place = rows[id]!;
    return write(
      sql,
      () => expect(rows[id], closeTo(place, 1e-6), reason: sql),
    );
  }

  /// Scrolls by [step] so many [times], and expects the rows to move by just that.
  Future<void> scroll(double step, [int times = 1]) async {
    for (var time = 0; time < times; time++) {
      final before = step > 0 ? rows.entries.last : rows.entries.first;
      controller.jumpTo(controller.offset + step);
      await settle(
        () => expect(rows[before.key], closeTo(before.value - step, 1e-6)),
      );
    }
  }
}

class Tile extends StatefulWidget {
  const Tile(this.id, this.height, {super.key});

  final int id;
  final double height;

  @override
  State<Tile> createState() => TileState();
}

class TileState extends State<Tile> {
  Rect get rect {
    final box = context.findRenderObject()! as RenderBox;
    return box.localToGlobal(Offset.zero) & box.size;
  }

  @override
  Widget build(BuildContext context) => SizedBox(height: widget.height);
}

/// Lets a test wait for the calls that a list makes.
class CountingPager implements ListPager {
  CountingPager(Pager pager) : _pager = pager as ListPager;

  final ListPager _pager;
  int calls = 0;
  Future<void>? latestCall;

  Future<void> _count(Future<void> call) {
    calls++;
    return latestCall = call;
  }

  @override
  Stream<PagedRows> get stream => _pager.stream;
  @override
  String get key => _pager.key;
  @override
  bool takeOver(Pager earlier) => false;
  @override
  Stream<bool> get jumps => _pager.jumps;
  @override
  Future<void> loadAfter() => _count(_pager.loadAfter());
  @override
  Future<void> loadBefore() => _count(_pager.loadBefore());
  @override
  Future<void> jumpTo(List<Object?> values) => _count(_pager.jumpTo(values));
  @override
  Future<void> jumpToEnd() => _count(_pager.jumpToEnd());
  @override
  Future<void> hold(ResultRow? row, {bool followsEnd = false}) =>
      _count(_pager.hold(row, followsEnd: followsEnd));
}
