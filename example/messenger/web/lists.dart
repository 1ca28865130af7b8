/// The side of the page: the inbox, or what a search has found.
library;

import 'package:livelite/livelite.dart';

import '../store.dart';
import 'dom.dart';
import 'paged_list.dart';

/// Stands before and after each match. Unlike a bracket, nobody types it.
const String _mark = '\x01';

/// Shows every chat, the latest first, or the matches while the search box has text.
Future<void> showLists(Store store) {
  final box = byId('search')..disabled = false;
  final results = PagedList(byId('results'), _match)..onUpdate = _showCount;
  box.on('input', (_) {
    final isEmpty = box.value.trim().isEmpty;
    byId('inbox').inert = !(byId('results').inert = isEmpty);
    if (isEmpty) byId('found').textContent = '';
    results.show(isEmpty ? null : store.matches(box.value, mark: _mark));
  });
  box.on('keydown', (event) {
    if (event.key == 'Enter') byId('results').querySelector('a')?.focus();
  });
  return PagedList(byId('inbox'), _conversation).show(store.chats());
}

void _showCount(PagedRows window) {
  final text = window.hasBefore || window.hasAfter
      ? 'Many matches, the latest first'
      : counted(window.rows.length, 'match', 'matches');
  // A screen reader would repeat it at each scroll.
  if (byId('found').textContent != text) byId('found').textContent = text;
}

Element _conversation(ResultRow row) => _link('#${row['chat']}', [
  element('strong', row.get('title')),
  if (row['unread'] case final int unread when unread > 0)
    element('span.badge', counts.format(unread), [
      element('span.unseen', ' unread'),
    ]),
  element('span.preview', '${row['sender']}: ${row['body']}'),
]);

Element _match(ResultRow row) => _link('#${row['chat']}/${row['id']}', [
  element('strong', row.get('title')),
  element('small', times.format(row.get('sent_at'))),
  element('span.match', '${row['sender']}: ', [
    for (final (index, part) in row.get<String>('body').split(_mark).indexed)
      element(index.isOdd ? 'mark' : 'span', part),
  ]),
]);

Element _link(String address, List<Element> children) => element('li', '', [
  element('a', '', children)
    ..href = address
    ..ariaCurrent = '${'$hash/'.startsWith('$address/')}'
    // The browser reports no change of address for a second click.
    ..on(
      'click',
      (_) => address == hash ? replaceAddress(null, '', '#') : null,
    ),
]);
