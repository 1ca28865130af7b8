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
import 'composer.dart';
import 'dom.dart';
import 'failures.dart';
import 'fill.dart';
import 'lists.dart';

void main() {
  byId('dismiss').on('click', (_) => byId('error').hidden = true);
  runZonedGuarded(_run, (error, _) {
    byId('cause').textContent = explained(error);
    byId('error').hidden = false;
  });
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
  final chat = ChatView(store, Composer(store, total));
  window.on('hashchange', (_) => _follow(chat));
  _follow(chat);
  _sync(db, total);
  await showLists(store);
}

/// The address names the open chat, so that Back and Reload work.
void _follow(ChatView chat) {
  final place = RegExp(r'^#(\d{1,9})(?:/(\d{1,9}))?$').firstMatch(hash);
  final id = int.tryParse(place?[1] ?? '');
  document.body.className = id == null ? '' : 'chatting';
  chat.open(id, found: int.tryParse(place?[2] ?? ''));
  for (final list in [byId('inbox'), byId('results')]) {
    final last = list.querySelector('[aria-current=true]');
    last?.ariaCurrent = 'false';
    if (id == null) last?.focus();
    list.querySelector('[href="${place?[0]}"], [href="#$id"]')?.ariaCurrent =
        'true';
  }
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

/// Fills [db], and says how far that has come or why it has stopped.
void _sync(Database db, int total) {
  final status = byId('status'), resume = byId('resume');
  var done = 0;
  Future<void>? filling;
  void carryOn() {
    final all = counted(total, 'message');
    resume.hidden = true;
    byId('progress')
      ..value = '${done / total}'
      ..hidden = done == total;
    status.textContent = done == total
        ? '$all synced'
        : 'Syncing: ${counts.format(done)} of $all';
    if (done == total) return;
    filling ??= fill(db, total).catchError((Object error) {
      status.textContent = 'Syncing stopped. ${explained(error)}';
      resume.hidden = false;
      filling = null;
    });
  }

  resume.on('click', (_) => carryOn());
  // Progress in another tab starts this one again, too.
  received(db).listen((count) {
    done = count;
    carryOn();
  });
}
