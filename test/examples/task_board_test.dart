import 'dart:convert';
import 'dart:io';

import 'package:livelite/livelite.dart';

import '../../example/task_board/server.dart';
import '../support/support.dart';
import 'browser.dart';

const _markup = '<img src=x onerror="document.title=1"> \'); -- & 数据';

Future<(Database, Uri)> _startBoard() async {
  final db = await closedAtEnd(
    Database.open(tempPath(), migrations: TaskBoard.migrations),
  );
  final board = await TaskBoard.start(db, 0);
  addTearDown(board.close);
  return (db, board.address);
}

HttpClient _client() {
  final client = HttpClient()..findProxy = null;
  addTearDown(() => client.close(force: true));
  return client;
}

/// Sends [call], such as `GET /tasks`; gives the status and the body.
Future<(int, String)> _send(
  Uri board,
  String call, [
  String body = '',
  Map<String, String> headers = const {},
]) async {
  final [method, path] = call.split(' ');
  final request = await _client().openUrl(method, board.resolve(path));
  request.headers.contentType = ContentType.json;
  headers.forEach(request.headers.set);
  final response = await (request..write(body)).close();
  return (response.statusCode, await utf8.decodeStream(response));
}

Future<Recorder<Object?>> _events(Uri board) async {
  final request = await _client().getUrl(board.resolve('/events'));
  return Recorder(
    (await request.close())
        .transform(utf8.decoder)
        .transform(const LineSplitter())
        .where((line) => line.isNotEmpty)
        .map((line) => jsonDecode(line.substring('data: '.length))),
  );
}

void main() {
  test('pushes each change to every subscriber', () async {
    final (db, board) = await _startBoard();
    final subscribers = [await _events(board), await _events(board)];
    Future<void> expectTasks(List<Object> tasks) async {
      for (final subscriber in subscribers) {
        expect(await subscriber.next(), tasks);
      }
      expect(jsonDecode((await _send(board, 'GET /tasks')).$2), tasks);
    }

    const title = '$_markup\n\ndata: []';
    await expectTasks([]);
    await _send(board, 'POST /tasks', jsonEncode({'title': title}));
    await expectTasks([
      {'id': 1, 'title': title, 'done': 0},
    ]);
    await _send(board, 'PATCH /tasks/1', '{"done": true}');
    await expectTasks([
      {'id': 1, 'title': title, 'done': 1},
    ]);
    await _send(board, 'DELETE /tasks/1');
    await expectTasks([]);

    expect((await db.diagnostics()).liveQueries, 1);
    for (final subscriber in subscribers) {
      await subscriber.subscription.cancel();
    }
    while ((await db.diagnostics()).liveQueries > 0) {
      await nextEventLoopTurn();
    }
  });

  test('refuses bad requests, and stores nothing', () async {
    final (db, board) = await _startBoard();
    const good = '{"title": "a"}';
    for (final (status, call, body, headers) in [
      (400, 'POST /tasks', '{"title": " "}', null),
      (400, 'POST /tasks', '{"title": 1}', null),
      (400, 'POST /tasks', '{', null),
      (400, 'GET /%ff', '', null),
      (413, 'POST /tasks', '{"title": "${'a' * 100000}"}', null),
      (415, 'POST /tasks', good, {'content-type': 'text/plain'}),
      (403, 'POST /tasks', good, {'host': 'elsewhere.invalid'}),
      (404, 'PATCH /tasks/1', '{"done": true}', null),
      (404, 'DELETE /tasks/x', '', null),
    ]) {
      final (actual, reason) = await _send(board, call, body, headers ?? {});
      expect(actual, status, reason: '$call: $reason');
    }
    expect(await db.select('SELECT * FROM task'), isEmpty);
  });

  const slow = Duration(minutes: 3);

  test('the program keeps its tasks in a file', timeout: slow, () async {
    final path = tempPath();
    final program = await Child.dart('example/task_board.dart', [path, '0']);
    final board = Uri.parse((await program.lines.next()).split(' ')[1]);
    expect(board.host, '127.0.0.1');
    await _events(board);
    await _send(board, 'POST /tasks', '{"title": "a"}');
    program.process.kill(ProcessSignal.sigint);
    await program.process.exitCode;
    final db = await openTemp(path: path, schema: '');
    expect(await db.column('SELECT title FROM task'), ['a']);
  });

  test(
    'one tab follows another, and text stays text',
    skip: chromium == null ? 'Chromium is not installed' : null,
    timeout: slow,
    () async {
      String find(String selector) => 'document.querySelector("$selector")';
      final (_, board) = await _startBoard();
      final browser = await Browser.start();
      final [first, second] = [
        await browser.open(board),
        await browser.open(board),
      ];

      await first.evaluate(
        '${find('form input')}.value = ${jsonEncode(_markup)}',
      );
      await first.evaluate('${find('form button')}.click()');
      await second.until(find('#open li'));
      expect(
        await second.evaluate('${find('#open bdi')}.textContent'),
        _markup,
      );
      expect(await second.evaluate('document.images.length'), 0);

      await second.evaluate('${find('#open input')}.click()');
      await first.until('${find('#done li')} && !${find('#open li')}');

      await first.evaluate('${find('#done button')}.click()');
      await second.until('!${find('li')}');
    },
  );
}
