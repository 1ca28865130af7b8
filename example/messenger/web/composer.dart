/// The box to write in, whose text stays until the database has it.
library;

import 'dart:convert';

import 'package:livelite/livelite.dart';

import '../server.dart';
import '../store.dart';
import 'dom.dart';
import 'failures.dart';

/// Keeps each chat's draft in `localStorage`, which takes it at once, even just before a reload.
///
/// A draft has its `text`, and may have a `replyTo` with its `quote`. While a message is
/// on its way, the draft also has that text as `sending`, and its `sentAt`.
final class Composer {
  /// Writes to a history of [_total] messages.
  Composer(this._store, this._total) {
    _box.on('input', (_) => _edit(_chat, {'text': _box.value}));
    _box.on('keydown', (event) {
      if (event.key != 'Enter' || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      byId('send').click();
    });
    byId('unquote').on('click', (_) => replyTo(null));
    byId('composer').on('submit', (event) {
      event.preventDefault();
      _edit(_chat, {'text': _box.value});
      _enqueue(_chat);
      _box.focus();
    });
    window.on('storage', (_) => _show());
  }

  static const Json _notSending = {'sending': null, 'sentAt': null};

  final Store _store;
  final int _total;
  final Element _box = byId('draft'), _notice = byId('notice');
  Future<void> _queue = Future.value();
  int _chat = 0;

  /// Shows the draft of [chat], and finishes a send that a reload cut short.
  void open(int chat) {
    _chat = chat;
    _notice.textContent = '';
    _show();
    if (_draft(chat)['sending'] != null) _enqueue(chat, onlyResumes: true);
  }

  /// Makes the draft an answer to [message], or to none.
  void replyTo(ResultRow? message) {
    final quote = message == null
        ? ''
        : '${message['sender']}: ${message['body']}';
    _edit(_chat, {'replyTo': message?['id'], 'quote': quote});
    _box.focus();
  }

  void _enqueue(int chat, {bool onlyResumes = false}) =>
      _queue = _queue.then((_) => _send(chat, onlyResumes));

  Future<void> _send(int chat, bool onlyResumes) async {
    final now = DateTime.now().millisecondsSinceEpoch, draft = _draft(chat);
    final text = (draft['sending'] ?? draft['text']) as String;
    if (text.trim().isEmpty || onlyResumes && draft['sending'] == null) return;
    final sentAt = draft['sentAt'] as int? ?? now,
        parent = draft['replyTo'] as int?;
    try {
      _edit(chat, {'sending': text, 'sentAt': sentAt});
      await retrying(
        () => _store.sendOnce(
          text.trim(),
          chat: chat,
          sentAt: sentAt,
          replyTo: parent,
          after: _total,
        ),
        onRetry: () => _notice.textContent = 'Not sent yet. Trying again…',
      );
      _notice.textContent = '';
      // The user may have typed on meanwhile, or chosen another message to answer.
      final later = _draft(chat), typed = later['text']! as String;
      _edit(chat, {
        ..._notSending,
        if (typed.startsWith(text)) 'text': typed.substring(text.length),
        if (later['replyTo'] == parent) ...{'replyTo': null, 'quote': ''},
      });
    } on Object catch (error) {
      _notice.textContent = 'Not sent. ${explained(error)}';
      _edit(chat, _notSending);
    }
  }

  Json _draft(int chat) =>
      jsonDecode(
            localStorage.getItem('draft-$_total-$chat') ??
                '{"text": "", "quote": ""}',
          )
          as Json;

  void _edit(int chat, Json fields) {
    final draft = jsonEncode({..._draft(chat), ...fields});
    localStorage.setItem('draft-$_total-$chat', draft);
    _show();
  }

  void _show() {
    final {'text': text as String, 'quote': quote as String} = _draft(_chat);
    // Setting the same text would end the word that an input method is composing.
    if (_box.value != text) _box.value = text;
    byId('quote').textContent = quote;
  }
}
