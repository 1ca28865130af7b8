import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import 'left_place.dart';
import 'list_items.dart';

/// Keeps a pager's window around the rows that a list has on screen.
final class LoadAhead {
  /// Moves [_pager] by what [_items] say. A call that fails goes to [_onError].
  LoadAhead(this._pager, this._items, this._onError);

  /// How many screens of rows are wanted on each side.
  static const int _screens = 3;

  final Pager _pager;
  final ListItems _items;
  final void Function(Object, StackTrace) _onError;

  /// The pager itself or the one that it wraps, once that is known.
  ListPager? listPager;

  /// What the pager was last told to hold. An item gets a new widget when its row changes.
  ({ListItem item, Object? widget, bool followsEnd})? _held;
  bool _isBusy = false, _isDue = false, _isDisposed = false;

  /// Makes the calls that the latest layout asks for, one at a time.
  ///
  /// A load that adds nothing leads to no layout, and so is not tried again until the user scrolls.
  Future<void> update() async {
    _isDue = true;
    if (_isBusy) return;
    _isBusy = true;
    try {
      while (_isDue && !_isDisposed) {
        _isDue = false;
        await _hold();
        if (_lacksRows(isAfter: true)) await _pager.loadAfter();
        if (_lacksRows(isAfter: false)) await _pager.loadBefore();
      }
    } on DatabaseClosedException {
      // The stream has ended too, and the list keeps its last rows.
    } on Object catch (error, trace) {
      if (!_isDisposed) _onError(error, trace);
    } finally {
      _isBusy = false;
    }
  }

  /// Notes that a jump has let go of the held row.
  void noteJump() => _held = null;

  Future<void> _hold() async {
    final (pager, item) = (listPager, _items.survivor);
    if (pager == null || item == null || _items.hasJumped) return;
    final followsEnd = _items.showsStart || _items.showsEnd && _items.isFromEnd;
    final held = (item: item, widget: item.widget, followsEnd: followsEnd);
    if (held == _held) return;
    _held = held;
    await pager.hold(item.row, followsEnd: followsEnd);
  }

  bool _lacksRows({required bool isAfter}) {
    final ListItems(:all, :visible) = _items;
    final index = (isAfter ? visible.lastOrNull : visible.firstOrNull)?.index;
    if (index == null || _items.hasJumped || _isDisposed) return false;
    final wanted = visible.length * _screens;
    return isAfter
        ? _items.hasAfter && all.length - 1 - index < wanted
        : _items.hasBefore && index < wanted;
  }

  /// Stops, and leaves the pager free to move for others.
  void dispose() {
    _isDisposed = true;
    if (listPager case final pager?) {
      if (_items.all.isNotEmpty) savePlace(pager, _items);
      if (_held != null) pager.hold(null).ignore();
    }
  }
}
