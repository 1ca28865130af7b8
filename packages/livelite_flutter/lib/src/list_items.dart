import 'package:flutter/widgets.dart';
import 'package:livelite/livelite.dart';

/// One place in a list. It lasts as long as its row's key is in the window.
final class ListItem {
  /// An item that shows [row].
  ListItem(this.row);

  /// It is null for the gap that a row leaves when it moves.
  ResultRow? row;

  /// Its position in [ListItems.all], or null once it has gone.
  int? index;

  /// Where the latest layout that built it put it.
  double offset = 0, extent = 0;

  /// Whether its row has moved since then, so that [offset] says nothing of its neighbours.
  bool hasMoved = false;

  /// Whether its row has gone, and it is only shown while it shrinks.
  bool isLeaving = false;

  /// The share of its height that is shown, while that grows or shrinks.
  AnimationController? animation;

  /// What shows it. It is kept until the row changes, so that other rows' changes do not rebuild it.
  Widget? widget;

  /// Whether the list can keep its place by this item.
  bool get isSteady => index != null && !hasMoved && !isLeaving;
}

/// The rows of a pager's window as a list shows them, and what that list has on screen.
final class ListItems {
  /// [_animate] is to grow an item, or to shrink and [remove] one that is leaving.
  ListItems(this._animate);

  /// Each row that grows is built at once, so more than this many just appear.
  static const int _mostAnimations = 12;

  final void Function(ListItem) _animate;

  /// The window's rows, and among them the items that are leaving.
  List<ListItem> all = [];
  List<ListItem> _window = [];
  ResultSet? _rows;

  /// Whether there are rows beyond the window.
  bool hasBefore = false, hasAfter = false;

  /// The items that the latest layout put on screen.
  List<ListItem> visible = [];

  /// Whether that layout showed the very start, or the very end, of the result.
  bool showsStart = false, showsEnd = false;

  /// The nearest row to the screen that has outlasted all changes since then.
  ListItem? survivor;

  /// How far that row started from the list's leading edge, or is to start after a jump.
  double survivorOffset = 0;

  /// Whether [all] has changed since then.
  bool hasChanged = false;

  /// Whether the next layout has to show the target of a jump.
  bool hasJumped = false;

  /// Whether the latest jump was to the end. A list that shows both ends then follows that one.
  bool isFromEnd = false;

  /// Whether a drag, a fling or an animation is moving the list.
  bool isScrolling = false;

  /// Takes the pager's next window.
  void apply(PagedRows page, {required bool isAnimated}) {
    final (arrived, left) = (<ListItem>{}, <ListItem>{});
    final window = [..._window];
    for (final change in _changesOf(page)) {
      switch (change) {
        case RowInserted(:final row, :final index):
          window.insert(index, ListItem(row));
          arrived.add(window[index]);
        case RowRemoved(:final index):
          left.add(window.removeAt(index));
        case RowMoved(:final from, :final to):
          window.insert(to, window.removeAt(from)..hasMoved = true);
          arrived.add(window[to]);
          left.add(window[to]);
        case RowUpdated(:final index):
          window[index].widget = null;
      }
    }
    // A row keeps its whole result in memory, so each takes that of the latest.
    for (final (index, item) in window.indexed) {
      item.row = page.rows[index];
    }
    if (survivor case ListItem(:final index?) when left.contains(survivor)) {
      survivor = all
          .skip(index)
          .followedBy(all.take(index).toList().reversed)
          .where((item) => !item.isLeaving && !left.contains(item))
          .firstOrNull;
    }
    final (entering, leaving) = isAnimated
        ? _onScreen(window, arrived, left, page)
        : (<ListItem>[], <ListItem>{});
    _window = window;
    hasBefore = page.hasBefore;
    hasAfter = page.hasAfter;
    _merge(arrived, left, leaving);
    entering.forEach(_animate);
  }

  /// A mock may leave out its changes, and a wrapper may skip a page. Rows are then matched by position.
  List<RowChange> _changesOf(PagedRows page) {
    final PagedRows(:rows, :changes) = page;
    final growth =
        changes.whereType<RowInserted>().length -
        changes.whereType<RowRemoved>().length;
    final isExplained =
        _window.length + growth == rows.length &&
        (changes.isNotEmpty || identical(rows, _rows));
    _rows = rows;
    if (isExplained) return changes;
    return [
      for (var index = _window.length - 1; index >= rows.length; index--)
        RowRemoved(_window[index].row!, index: index),
      for (final (index, row) in rows.indexed)
        index < _window.length
            ? RowUpdated(row, index: index)
            : RowInserted(row, index: index),
    ];
  }

  /// The items that arrive on screen and those that leave it, if they are few enough to animate.
  (List<ListItem>, Set<ListItem>) _onScreen(
    List<ListItem> window,
    Set<ListItem> arrived,
    Set<ListItem> left,
    PagedRows page,
  ) {
    final staying = visible.where(
      (item) => item.isSteady && !left.contains(item),
    );
    if (staying.isEmpty || hasJumped) return ([], {});
    final from = showsStart && !page.hasBefore
        ? 0
        : window.indexOf(staying.first);
    final to = showsEnd && !page.hasAfter
        ? window.length
        : window.indexOf(staying.last);
    final entering = window.sublist(from, to).where(arrived.contains).toList();
    final leaving = visible.where(left.contains).toSet();
    final running = all.where((item) => item.animation != null).length;
    final count = running + entering.length + leaving.length;
    return count > _mostAnimations ? ([], {}) : (entering, leaving);
  }

  /// Makes [all] anew from the window. What is leaving stays before the row that followed it.
  void _merge(
    Set<ListItem> arrived,
    Set<ListItem> left,
    Set<ListItem> leaving,
  ) {
    final merged = <ListItem>[];
    var next = 0;
    for (var item in all) {
      item.index = null;
      if (leaving.contains(item)) {
        if (arrived.contains(item)) item = ListItem(null)..extent = item.extent;
        _animate(item..isLeaving = true);
      }
      if (item.isLeaving) {
        merged.add(item);
      } else if (!left.contains(item)) {
        do {
          merged.add(_window[next]);
        } while (_window[next++] != item);
      }
    }
    all = merged..addAll(_window.skip(next));
    _renumber();
  }

  /// Has the next layout show the window's first row as it is now, or else its end.
  void noteJump() {
    hasJumped = true;
    // At the start of the result, rows that come before that layout are shown too.
    survivor = hasBefore ? _window.firstOrNull : null;
    survivorOffset = 0;
  }

  /// Takes out an item that has finished leaving.
  void remove(ListItem item) {
    all = [...all]..remove(item);
    item.index = null;
    _renumber();
  }

  void _renumber() {
    for (final (index, item) in all.indexed) {
      item.index = index;
    }
    hasChanged = true;
  }
}
