import 'package:flutter/foundation.dart';
import 'package:livelite/adapter.dart';

import 'list_items.dart';

/// Where a list left each pager. A scroll offset cannot say that, since it counts from a window that moves.
final Expando<({Uint8List? key, double offset, bool isAtEnd})> _places =
    Expando();

/// Notes what [items] have on screen, for the next list that shows [pager].
void savePlace(ListPager pager, ListItems items) {
  final row = items.showsStart ? null : items.survivor?.row;
  _places[pager] = (
    key: row == null ? null : parameterBytes([row[pager.key]]),
    offset: items.survivorOffset,
    isAtEnd: items.isFromEnd && (items.showsEnd || items.hasJumped),
  );
}

/// Has the jump that [items] wait for lead to where a list left [pager], if that is still in its window.
void restorePlace(ListPager pager, ListItems items) {
  final place = _places[pager];
  if (place == null) return;
  items.isFromEnd = place.isAtEnd && !items.hasAfter;
  for (final item in items.all) {
    if (listEquals(parameterBytes([item.row![pager.key]]), place.key)) {
      items
        ..survivor = item
        ..survivorOffset = place.offset;
    }
  }
}
