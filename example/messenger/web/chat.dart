/// The open chat: its heading and its messages.
library;

import 'dart:async';

import 'package:livelite/livelite.dart';

import '../store.dart';
import 'composer.dart';
import 'dom.dart';
import 'failures.dart';
import 'paged_list.dart';

/// The main part of the page.
final class ChatView {
  /// Shows no chat until [open].
  ChatView(this._store, this._composer) {
    _list.onUpdate = (_) => _noteScroll();
    document.on('visibilitychange', (_) => _noteScroll());
    document.on(
      'click',
      (_) => find('[open]:not(:focus-within)')?.open = false,
    );
    byId('chat').on('keydown', (event) {
      if (event.key != 'Escape' || event.isComposing) return;
      // It closes the innermost thing: the reactions, a reply, or the chat.
      final inner = find('[open] summary, #quote:not(:empty) + #unquote');
      (inner ?? byId('back')).click();
    });
    byId('latest').on('click', (_) => _showLatest());
    byId('composer').on('submit', (_) => _showLatest());
  }

  final Store _store;
  final Composer _composer;
  late final PagedList _list = .new(byId('messages'), _draw, isReversed: true);
  StreamSubscription<void>? _heading;
  int? _chat, _found;
  int _readUpTo = 0;

  /// Shows the end of [chat], or the message that a search has [found] in it.
  void open(int? chat, {int? found}) {
    _heading?.cancel().ignore();
    if (chat != _chat) unawaited(_list.show(null));
    _chat = chat;
    _found = found;
    _readUpTo = 0;
    byId('welcome').hidden = chat != null;
    byId('chat').hidden = chat == null;
    if (chat == null) return;
    _heading = _store.heading(chat).listen(_showHeading);
    _composer.open(chat);
    unawaited(_list.show(_store.messages(chat), around: found));
    // The box does not get the focus, since a phone would cover the chat with its keyboard.
    byId('title').focus();
  }

  void _showLatest() {
    if (_list.isAtStart) return;
    _found = null;
    replaceAddress(null, '', '#$_chat');
    unawaited(_list.show(_store.messages(_chat!)));
  }

  void _showHeading(Map<String, Object?> heading) {
    byId('title').textContent = heading['title'] as String? ?? 'No such chat';
    byId('count').textContent = counted(heading['messages']! as int, 'message');
    byId('composer').hidden = heading['title'] == null;
  }

  void _noteScroll() {
    byId('latest').hidden = _list.isAtStart;
    final seen = _list.firstVisible?.get<int>('id') ?? 0;
    if (seen <= _readUpTo || document.hidden) return;
    final chat = _chat!;
    _readUpTo = seen;
    // If this fails, the badge stays until the next visit.
    retrying(() => _store.markReadUpTo(chat, seen)).ignore();
  }

  Element _draw(ResultRow row) {
    final (id, replies) = (row.get<int>('id'), row.get<int>('replies'));
    final notes = [
      ?row.get<String?>('reactions'),
      if (replies > 0) counted(replies, 'reply', 'replies'),
    ];
    final kind = [
      if (row['sender_id'] == me) 'mine',
      if (id == _found) 'found',
    ];
    return element(['li', ...kind].join('.'), '', [
      element('strong', row.get('sender')),
      element('small', times.format(row.get('sent_at'))),
      if (row['quoted'] case final String quoted)
        element('blockquote', quoted)..dir = 'auto',
      element('p', row.get('body'))..dir = 'auto',
      element('footer', '', [
        element('small', notes.join(' · ')),
        element('button.quiet', 'Reply')
          ..on('click', (_) => _composer.replyTo(row)),
        element('details', '', [
          element('summary', 'React'),
          element('div', '', [
            for (final emoji in const ['👍', '🎉', '😂', '👀'])
              _reaction(id, emoji, isMine: emoji == row['my_reaction']),
          ]),
        ]),
      ]),
    ]);
  }

  Element _reaction(int id, String emoji, {required bool isMine}) {
    Future<void> toggle() =>
        isMine ? _store.removeReaction(id) : _store.react(id, emoji);
    return element('button', emoji)
      ..ariaPressed = '$isMine'
      ..on('click', (_) => retrying(toggle));
  }
}
