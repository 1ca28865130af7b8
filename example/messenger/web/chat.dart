/// The open chat: its heading, its messages and the box to write in.
library;

import 'dart:async';
import 'dart:collection';

import 'package:livelite/livelite.dart';

import '../store.dart';
import 'dom.dart';

/// The main part of the page.
final class ChatView {
  /// Shows no chat until [open].
  ChatView(this._store) {
    _scroller.on('scroll', (_) => _chat?.loadOlder());
    document.on('visibilitychange', (_) => _chat?.markRead());
    byId('chat').on('keydown', (event) {
      if (event.key == 'Escape') hash = '';
    });
    byId('composer').on('submit', (event) {
      event.preventDefault();
      unawaited(_send());
    });
  }

  final Store _store;
  final Element _draft = byId('draft');
  final Map<int, String> _drafts = {};
  _Chat? _chat;

  /// Shows [chat], live, or as far as the message [upTo] that a search found.
  void open(int? chat, {int? upTo}) {
    if (chat == _chat?.id && upTo == _chat?.upTo) return;
    if (_chat case final last?) {
      _drafts[last.id] = _draft.value;
      last.close();
    }
    _chat = chat == null ? null : _Chat(_store, chat, upTo);
    _draft.value = _drafts[chat] ?? '';
    byId('welcome').hidden = chat != null;
    byId('chat').hidden = chat == null;
    byId('latest')
      ..hidden = upTo == null
      ..setAttribute('href', '#$chat');
    // Not the box, since a phone would cover the chat with its keyboard.
    if (chat != null) byId('title').focus();
  }

  Future<void> _send() async {
    final (chat, body) = (_chat, _draft.value.trim());
    if (chat == null || body.isEmpty) return;
    _draft.value = '';
    _scroller.scrollTop = 0;
    if (chat.upTo != null) {
      open(chat.id);
      hash = '#${chat.id}';
      _draft.focus();
    }
    try {
      final now = DateTime.now().millisecondsSinceEpoch;
      await _store.send(body, chat: chat.id, sentAt: now);
    } on DatabaseException {
      // It may have been saved, so only the user can say whether to send it again.
      _chat?.id == chat.id
          ? _draft.value = '$body ${_draft.value}'.trim()
          : _drafts[chat.id] = body;
      rethrow;
    }
  }
}

/// It scrolls from the end: `scrollTop` is 0 there, and negative above.
final Element _scroller = byId('scroller');

/// One visit to a chat. The latest page is live, and older ones are read once.
final class _Chat {
  _Chat(this._store, this.id, this.upTo) {
    byId('messages').showOnly([]);
    _subscriptions = [
      _store.heading(id).listen(_showHeading),
      if (upTo == null) _store.latestPage(id).listen(_showLatest),
    ];
  }

  /// How near the top, in pixels, the next page is read.
  static const int _margin = 600;

  final Store _store;
  final int id;
  final int? upTo;
  final SplayTreeMap<int, Element> _shown = SplayTreeMap();
  late final List<StreamSubscription<void>> _subscriptions;
  bool _hasUnread = false;
  bool _isLoading = false;
  bool _isClosed = false;

  void close() {
    _isClosed = true;
    for (final subscription in _subscriptions) {
      subscription.cancel().ignore();
    }
  }

  void markRead() {
    if (!_hasUnread || upTo != null || document.hidden) return;
    _hasUnread = false;
    // If this fails, the badge stays until the next visit.
    _store.markRead(id).ignore();
  }

  void _showHeading(Map<String, Object?> heading) {
    final (title, count) = (
      heading['title'] as String?,
      heading['messages']! as int,
    );
    byId('title').textContent = title ?? 'No such chat';
    byId('count').textContent = count == 1
        ? '1 message'
        : '${formatted(count)} messages';
    byId('composer').hidden = title == null;
    _hasUnread = heading['new'] != 0;
    markRead();
    // The sync may have brought older ones.
    unawaited(loadOlder());
  }

  void _showLatest(ResultSet page) {
    // More than a page has come at once, which would leave a gap.
    if (!page.any((row) => _shown.containsKey(row['id']))) _shown.clear();
    final follows = _shown.isEmpty || _scroller.scrollTop > -40;
    final fromTop = _scroller.scrollHeight + _scroller.scrollTop;
    _add(page);
    _scroller.scrollTop = follows ? 0 : fromTop - _scroller.scrollHeight;
  }

  Future<void> loadOlder() async {
    final before = _shown.firstKey() ?? (upTo == null ? null : upTo! + 1);
    final above =
        _scroller.scrollHeight + _scroller.scrollTop - _scroller.clientHeight;
    if (_isLoading || before == null || above > _margin) return;
    _isLoading = true;
    try {
      final page = await _store.olderPage(id, before: before);
      if (!_isClosed && (_shown.firstKey() ?? before) == before) _add(page);
    } finally {
      _isLoading = false;
    }
  }

  void _add(ResultSet page) {
    for (final row in page) {
      _shown[row.get<int>('id')] ??= _message(row);
    }
    byId('messages').showOnly(_shown.values);
  }

  Element _message(ResultRow row) {
    final isMine = row['sender_id'] == me;
    final replies = row.get<int>('replies');
    final notes = [
      ?row.get<String?>('reactions'),
      if (replies > 0) replies == 1 ? '1 reply' : '$replies replies',
      formattedTime(row.get('sent_at')),
    ];
    return element(
      ['li', if (isMine) 'mine', if (row['id'] == upTo) 'found'].join('.'),
      children: [
        element('strong', text: row.get('sender')),
        if (row.get<String?>('quoted') case final quoted?)
          element('blockquote', text: quoted),
        element('p', text: row.get('body'))..setAttribute('dir', 'auto'),
        element('small', text: notes.join(' · ')),
      ],
    );
  }
}
