/// The board's HTTP interface.
library;

import 'dart:convert';
import 'dart:io';

import 'package:livelite/livelite.dart';

import 'page.dart';

const String _allTasks = 'SELECT id, title, done FROM task ORDER BY id';
const int _maxBodyBytes = 4096;

/// Serves the tasks of a database on the loopback address.
final class TaskBoard {
  TaskBoard._(this._db, this._server) {
    _server.listen(_serve);
  }

  /// The schema to open its database with.
  static final List<Migration> migrations = [
    Migration.sql('''
      CREATE TABLE task(
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        title TEXT NOT NULL,
        done INTEGER NOT NULL DEFAULT 0
      )'''),
  ];

  /// Starts serving [db] on [port], or on any free one for 0.
  static Future<TaskBoard> start(Database db, int port) async => TaskBoard._(
    db,
    await HttpServer.bind(InternetAddress.loopbackIPv4, port),
  );

  final Database _db;
  final HttpServer _server;
  final Set<Socket> _subscribers = <Socket>{};

  /// Where its page is.
  Uri get address =>
      Uri.http('${_server.address.address}:${_server.port}', '/');

  /// Stops serving. The database stays open.
  Future<void> close() async {
    await _server.close(force: true);
    for (final socket in _subscribers.toList()) {
      socket.destroy();
    }
  }

  Future<void> _serve(HttpRequest request) async {
    try {
      await _route(request);
    } on _Refusal catch (refusal) {
      _refuse(request, refusal.status, refusal.reason);
    } on FormatException {
      _refuse(request, HttpStatus.badRequest, 'Send valid UTF-8 and JSON.');
    } on DatabaseException catch (error) {
      _refuse(request, HttpStatus.internalServerError, error.message);
    } on IOException {
      // The client has gone, so there is nobody to answer.
    }
  }

  Future<void> _route(HttpRequest request) async {
    // Another site could point a name of its own at this address.
    if (!const {'127.0.0.1', 'localhost'}.contains(request.headers.host)) {
      throw _Refusal(HttpStatus.forbidden, 'Use $address.');
    }
    switch ((request.method, request.uri.pathSegments)) {
      case ('GET', []):
        _send(request, ContentType.html, utf8.encode(page));
      case ('GET', ['tasks']):
        // JSON is written natively, and no row is ever built in Dart.
        _send(request, ContentType.json, await _db.selectBytes(_allTasks));
      case ('GET', ['events']):
        await _pushTasks(request.response);
      case ('POST', ['tasks']):
        final title = (await _field<String>(request, 'title')).trim();
        if (title.isEmpty) {
          throw const _Refusal(HttpStatus.badRequest, 'A task needs a title.');
        }
        await _write(request, 'INSERT INTO task(title) VALUES (?)', [title]);
      case ('PATCH', ['tasks', final id]):
        final done = await _field<bool>(request, 'done');
        await _write(request, 'UPDATE task SET done = ? WHERE id = ?', [
          done,
          id,
        ]);
      case ('DELETE', ['tasks', final id]):
        await _write(request, 'DELETE FROM task WHERE id = ?', [id]);
      default:
        throw const _Refusal(HttpStatus.notFound, 'There is no such page.');
    }
  }

  /// No write tells the pages anything: the live query does.
  Future<void> _write(HttpRequest request, String sql, Object values) async {
    if ((await _db.execute(sql, values)).affectedRows == 0) {
      throw const _Refusal(HttpStatus.notFound, 'There is no such task.');
    }
    request.response
      ..statusCode = HttpStatus.noContent
      ..close().ignore();
  }

  /// Sends each result of the live query as a server-sent event. All pages share
  /// its runs, and a slow page pauses its listener and so skips to the latest.
  Future<void> _pushTasks(HttpResponse response) async {
    response
      ..persistentConnection = false
      ..headers.chunkedTransferEncoding = false
      ..headers.contentType = ContentType('text', 'event-stream')
      ..headers.set(HttpHeaders.cacheControlHeader, 'no-store');
    // Only the socket tells at once when a page has gone.
    final socket = await response.detachSocket();
    _subscribers.add(socket);
    void end() {
      _subscribers.remove(socket);
      socket.destroy();
    }

    final events = _db
        .stream(_allTasks)
        .map((tasks) => utf8.encode('data: ${jsonEncode(tasks)}\n\n'));
    socket.done.ignore();
    socket.drain<void>().whenComplete(end).ignore();
    socket.addStream(events).whenComplete(end).ignore();
  }
}

Future<T> _field<T>(HttpRequest request, String name) async {
  // A page of another site cannot send this type without our leave.
  if (request.headers.contentType?.mimeType != ContentType.json.mimeType) {
    throw const _Refusal(HttpStatus.unsupportedMediaType, 'Send JSON.');
  }
  final body = <int>[];
  await for (final bytes in request) {
    if (body.length <= _maxBodyBytes) body.addAll(bytes);
  }
  if (body.length > _maxBodyBytes) {
    throw const _Refusal(HttpStatus.requestEntityTooLarge, 'That is too long.');
  }
  final json = jsonDecode(utf8.decode(body));
  if (json is Map<String, Object?> && json[name] is T) return json[name] as T;
  throw _Refusal(HttpStatus.badRequest, 'Send an object with the $T "$name".');
}

void _send(HttpRequest request, ContentType type, List<int> body) =>
    request.response
      ..headers.contentType = type
      ..add(body)
      ..close().ignore();

void _refuse(HttpRequest request, int status, String reason) {
  request.response.statusCode = status;
  _send(request, ContentType.text, utf8.encode(reason));
}

final class _Refusal implements Exception {
  const _Refusal(this.status, this.reason);

  final int status;
  final String reason;
}
