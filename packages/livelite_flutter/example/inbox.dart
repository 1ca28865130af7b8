import 'package:flutter/material.dart';
import 'package:livelite_flutter/livelite_flutter.dart';

import '../../../example/messenger/store.dart';
import 'chat.dart';

/// Stands before and after each word that a search has found.
const String _mark = '\u0001';

/// The chats, or else the messages that match what the user has typed.
class Inbox extends StatefulWidget {
  /// Shows what is in [db].
  const Inbox(this.db, {super.key});

  /// The messenger's database.
  final Database db;

  @override
  State<Inbox> createState() => _InboxState();
}

class _InboxState extends State<Inbox> {
  late final Store _store = Store(widget.db);
  late final Pager _chats = _store.chats();
  Pager? _matches;

  void _search(String typed) => setState(() {
    _matches = typed.trim().isEmpty ? null : _store.matches(typed, mark: _mark);
  });

  void _open(int chat, {int? message}) => Navigator.of(context).push(
    MaterialPageRoute<void>(
      builder: (_) => Chat(widget.db, chat, message: message),
    ),
  );

  Widget _chat(BuildContext context, ResultRow row) {
    final Conversation(:chat, :title, :last, :unread) = Conversation(row);
    return ListTile(
      title: Text(title),
      subtitle: Text(
        '${last.sender}: ${last.body}',
        maxLines: 1,
        overflow: TextOverflow.ellipsis,
      ),
      trailing: unread == 0 ? null : Text('$unread'),
      onTap: () => _open(chat),
    );
  }

  Widget _match(BuildContext context, ResultRow row) => ListTile(
    title: Text(row.get('title')),
    subtitle: Text.rich(
      TextSpan(
        children: [
          for (final (index, text)
              in row.get<String>('body').split(_mark).indexed)
            TextSpan(
              text: text,
              style: index.isOdd
                  ? const TextStyle(fontWeight: FontWeight.bold)
                  : null,
            ),
        ],
      ),
    ),
    onTap: () => _open(row.get('chat'), message: row.get('id')),
  );

  @override
  Widget build(BuildContext context) => Scaffold(
    appBar: AppBar(
      title: TextField(
        decoration: const InputDecoration(hintText: 'Search'),
        onChanged: _search,
      ),
    ),
    body: LiveListView(
      pager: _matches ?? _chats,
      itemBuilder: _matches == null ? _chat : _match,
      empty: const Center(child: Text('No messages')),
    ),
  );
}
