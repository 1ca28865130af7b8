/// The endless list that the inbox, a search and a chat all use.
library;

import 'dart:async';
import 'dart:js_interop';

import 'package:livelite/livelite.dart';

import 'dom.dart';

/// Draws a pager's window, and loads more of it ahead of the scroll.
final class PagedList {
  /// Fills the `ul` in [_scroller] with what [_draw] makes of each row.
  PagedList(this._scroller, this._draw, {this.isReversed = false}) {
    _scroller.on('scroll', (_) => _update());
  }

  /// More rows are loaded when fewer pixels than this are left to scroll.
  static const int _margin = 1000;

  /// Whether the first row is at the bottom.
  final bool isReversed;

  /// Hears of each change and each scroll.
  void Function(PagedRows window)? onUpdate;

  final Element _scroller;
  final Element Function(ResultRow row) _draw;
  late final Element _list = _scroller.querySelector('ul')!;
  final List<Element> _items = [];
  Pager? _pager;
  PagedRows? _window;
  StreamSubscription<PagedRows>? _subscription;
  bool _isLoading = false;

  /// Whether it is scrolled to the very first row, so that new ones come into view.
  bool get isAtStart =>
      _window?.hasBefore != true && _scroller.scrollTop.abs() < 20;

  /// The first row that is on the screen.
  ResultRow? get firstVisible =>
      _window?.rows.elementAtOrNull(_items.takeWhile(_isOutside).length);

  /// Shows [pager] from its start, or [around] the row with that sort value, which
  /// is to be drawn with the class `found`. The old rows stay until the new ones come.
  Future<void> show(Pager? pager, {int? around}) async {
    _subscription?.cancel().ignore();
    _pager = pager;
    _window = null;
    if (pager == null) return _clear();
    if (around != null) {
      await Future.wait([
        pager.jumpTo([around]),
        pager.loadBefore(),
      ]);
    }
    if (pager == _pager) _subscription = pager.stream.listen(_apply);
  }

  void _clear() {
    _items.clear();
    _list.textContent = '';
  }

  void _apply(PagedRows window) {
    final isFirst = _window == null, staysAtStart = isFirst || isAtStart;
    if (isFirst) _clear();
    final visible = _items.where((it) => !_isOutside(it));
    final tops = [for (final it in visible) (it, it.box().top)];
    window.changes.forEach(_change);
    _window = window;
    // A row that has not changed stays where the user saw it.
    final anchor = tops.where((it) => it.$1.isConnected).firstOrNull;
    if (staysAtStart) {
      _scroller.scrollTop = 0;
    } else if (anchor case (final item, final top) when item.box().top != top) {
      _scroller.scrollTop += item.box().top - top;
    }
    if (isFirst) _list.querySelector('.found')?.scrollIntoView(_centered);
    unawaited(_update());
  }

  void _change(RowChange change) {
    final (from, to) = switch (change) {
      RowInserted(:final index) => (null, index),
      RowRemoved(:final index) => (index, null),
      RowUpdated(:final index) => (index, index),
      RowMoved(:final from, :final to) => (from, to),
    };
    final old = from == null ? null : _items.removeAt(from);
    final hadFocus = old?.querySelector(':focus') != null;
    old?.remove();
    if (to == null) return;
    final item = _draw(change.row), next = isReversed ? to - 1 : to;
    _list.insertBefore(item, next < 0 ? null : _items.elementAtOrNull(next));
    _items.insert(to, item);
    if (hadFocus) item.querySelector('a, summary')?.focus(_inPlace);
  }

  Future<void> _update() async {
    final (pager, window) = (_pager, _window);
    if (pager == null || window == null) return;
    onUpdate?.call(window);
    final before = _scroller.scrollTop.abs();
    final after = _list.box().height - _scroller.box().height - before;
    // A window at the end follows rows that come there, and would leave the reader behind.
    final isLeftBehind = !window.hasAfter && before < after;
    final lacksBefore = window.hasBefore && (before < _margin || isLeftBehind);
    final lacksAfter = window.hasAfter && after < _margin;
    if (_isLoading || !(lacksBefore || lacksAfter)) return;
    _isLoading = true;
    final load = lacksBefore ? pager.loadBefore() : pager.loadAfter();
    await load.whenComplete(() => _isLoading = false);
    // A tall screen takes more than one page.
    if (window != _window) await _update();
  }

  bool _isOutside(Element item) =>
      item.box().bottom <= _scroller.box().top ||
      item.box().top >= _scroller.box().bottom;
}

final JSAny? _centered = {'block': 'center'}.jsify(),
    _inPlace = {'preventScroll': true}.jsify();
