import 'package:flutter/material.dart';
import 'package:livelite_flutter/livelite_flutter.dart';

import '../../../example/messenger/store.dart';

/// The messages of one chat, with the latest at the bottom.
class Chat extends StatefulWidget {
  /// Shows [chat] from its latest message, or else from [message].
  const Chat(this.db, this.chat, {super.key, this.message});

  /// The messenger's database.
  final Database db;

  /// The chat's id.
  final int chat;

  /// The id of a message that a search has found.
  final int? message;

  @override
  State<Chat> createState() => _ChatState();
}

class _ChatState extends State<Chat> {
  final TextEditingController _draft = TextEditingController();
  late final Store _store = Store(widget.db);
  late final Pager _messages = _store.messages(widget.chat);

  @override
  void initState() {
    super.initState();
    if (widget.message case final id?) _messages.jumpTo([id]);
    _store.markRead(widget.chat);
  }

  Future<void> _send() async {
    final body = _draft.text.trim();
    if (body.isEmpty) return;
    _draft.clear();
    await _store.send(
      body,
      chat: widget.chat,
      sentAt: DateTime.now().millisecondsSinceEpoch,
    );
    await _messages.jumpTo([]);
  }

  Widget _message(BuildContext context, ResultRow row) => ListTile(
    selected: row['id'] == widget.message,
    title: Text(row.get('body')),
    subtitle: Text([row['sender'], row['reactions']].nonNulls.join('  ')),
    onTap: () => _store.react(row.get('id'), '👍'),
    onLongPress: row['sender_id'] == me
        ? () => _store.delete(row.get('id'))
        : null,
  );

  @override
  Widget build(BuildContext context) => Scaffold(
    appBar: AppBar(
      title: LiveBuilder(
        db: widget.db,
        sql: titleSql,
        parameters: {'chat': widget.chat},
        builder: (context, rows) => Text(rows.single.get('title')),
      ),
    ),
    body: SafeArea(
      child: Column(
        children: [
          Expanded(
            child: LiveListView(
              pager: _messages,
              reverse: true,
              itemBuilder: _message,
            ),
          ),
          ListTile(
            title: TextField(controller: _draft, onSubmitted: (_) => _send()),
            trailing: IconButton(
              icon: const Icon(Icons.send),
              tooltip: 'Send',
              onPressed: _send,
            ),
          ),
        ],
      ),
    ),
  );

  @override
  void dispose() {
    _draft.dispose();
    super.dispose();
  }
}
