/// The side of the page: the inbox, or what a search has found.
library;

import 'dart:async';

import 'package:livelite/livelite.dart';

import '../store.dart';
import 'dom.dart';

/// Every chat, the latest first.
final class InboxView {
  /// Follows the inbox of [store].
  InboxView(Store store) {
    store.inbox().listen(_show);
  }

  final Map<int, _Tile> _tiles = {};
  int? _selected;

  /// Marks the [chat] that is open. With none, the focus returns to this side.
  void select(int? chat) {
    final last = _tiles[_selected]?.link
      ?..setAttribute('aria-current', 'false');
    if (chat == null) (byId('inbox').hidden ? byId('search') : last)?.focus();
    _tiles[_selected = chat]?.link.setAttribute('aria-current', 'true');
  }

  void _show(List<Conversation> chats) => byId('inbox').showOnly([
    for (final it in chats)
      ((_tiles[it.chat] ??= _Tile(
        it.chat,
        isOpen: it.chat == _selected,
      ))..show(it)).item,
  ]);
}

final class _Tile {
  _Tile(int chat, {required bool isOpen}) : link = _link('#$chat', []) {
    link.setAttribute('aria-current', '$isOpen');
  }

  final Element link;
  late final Element item = element('li', children: [link]);
  Conversation? _shown;

  void show(Conversation chat) {
    if (identical(chat, _shown)) return;
    _shown = chat;
    link.showOnly([
      element('strong', text: chat.title),
      if (chat.unread > 0)
        element(
          'span.badge',
          text: formatted(chat.unread),
          children: [element('span.unseen', text: ' unread')],
        ),
      element('span.preview', text: '${chat.last.sender}: ${chat.last.body}'),
    ]);
  }
}

/// The search box, whose results take the place of the inbox.
final class SearchView {
  /// Searches [_store] at each key.
  SearchView(this._store) {
    _box
      ..disabled = false
      ..on('input', (_) => _search())
      ..on('keydown', (event) {
        if (event.key != 'Enter') return;
        event.preventDefault();
        byId('results').querySelector('a')?.focus();
      });
  }

  /// Stands before and after each match. Unlike a bracket, nobody types it.
  static const String _mark = '\x01';

  final Store _store;
  final Element _box = byId('search');
  StreamSubscription<ResultSet>? _results;

  void _search() {
    _results?.cancel().ignore();
    if (_box.value.trim().isEmpty) return _show(null);
    _results = _store
        .search(_box.value, open: _mark, close: _mark)
        .listen(_show);
  }

  void _show(ResultSet? rows) {
    byId('inbox').hidden = rows != null;
    byId('found').textContent = switch (rows?.length) {
      null => '',
      0 => 'No message matches.',
      1 => 'One match',
      final count => 'The latest $count matches',
    };
    byId('results').showOnly([...?rows?.map(_result)]);
  }

  Element _result(ResultRow row) {
    final parts = row.get<String>('body').split(_mark);
    final link = _link('#${row['chat']}/${row['id']}', [
      element('strong', text: row.get('title')),
      element(
        'span.match',
        children: [
          for (final (index, part) in parts.indexed)
            element(index.isOdd ? 'mark' : 'span', text: part),
        ],
      ),
    ]);
    return element('li', children: [link]);
  }
}

Element _link(String address, List<Element> children) =>
    element('a', children: children)..setAttribute('href', address);
