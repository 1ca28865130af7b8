/// The messenger as a page, which `tool/demo --web` serves.
///
/// Tabs know nothing of each other. Each shows live queries of the same file.
library;

import 'dart:async';

import 'package:livelite/livelite.dart';

import '../server.dart';
import '../store.dart';
import '../sync.dart';
import 'chat.dart';
import 'dom.dart';
import 'fill.dart';
import 'lists.dart';

void main() {
  byId('dismiss').on('click', (_) => byId('error').hidden = true);
  runZonedGuarded(_run, (error, _) => _showError(error));
}

Future<void> _run() async {
  final int total;
  final Database db;
  try {
    db = await openMessenger(total = _askedTotal());
  } on Object {
    byId('status').textContent = 'The database is not open.';
    rethrow;
  }
  final store = Store(db);
  final (inbox, chat) = (InboxView(store), ChatView(store));
  SearchView(store);

  // The address names the open chat, so that Back and Reload work.
  void follow() {
    final place = RegExp(r'^#(\d{1,9})(?:/(\d{1,9}))?$').firstMatch(hash);
    final [id, message] = [
      for (final group in [1, 2]) int.tryParse(place?[group] ?? ''),
    ];
    document.body.className = id == null ? '' : 'chatting';
    chat.open(id, upTo: message);
    inbox.select(id);
  }

  follow();
  window.on('hashchange', (_) => follow());
  received(db).listen((done) => _showProgress(done, total));
  await fill(db, total);
}

/// The address may ask for a shorter history, as in `?messages=5000`.
int _askedTotal() {
  final asked = Uri.base.queryParameters['messages'] ?? '$historyLength';
  final total = int.tryParse(asked) ?? 0;
  if (total >= 1 && total <= historyLength) return total;
  throw FormatException(
    '"messages" must be from 1 to $historyLength, not "$asked".',
  );
}

void _showProgress(int done, int total) {
  byId('progress')
    ..setAttribute('value', '${done / total}')
    ..hidden = done == total;
  byId('status').textContent = done == total
      ? '${formatted(total)} messages synced'
      : 'Syncing: ${formatted(done)} of ${formatted(total)} messages';
}

void _showError(Object error) {
  byId('cause').textContent = switch (error) {
    MigrationException(:final message, :final cause?) => '$message $cause',
    DatabaseException(:final message) ||
    FormatException(:final message) => message,
    _ => '$error',
  };
  byId('error').hidden = false;
}
