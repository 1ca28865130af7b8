import 'dart:async';
import 'dart:js_interop';
import 'dart:js_interop_unsafe';

import 'package:livelite/livelite.dart';

/// One library's open database, as the lanes in a page use it.
abstract interface class Driver {
  Future<void> execute(String sql, List<Object?> parameters);
  Future<void> batch(String sql, List<List<Object?>> sets);

  /// Reads every cell of [columns] by name, and returns the number of rows.
  Future<int> read(String sql, List<Object?> parameters, List<String> columns);

  /// Returns a function that runs a write, and gives the length of [sql]'s new result.
  Future<Future<int> Function(String, List<Object?>)> follow(String sql);
}

void _require(Object? cell) => cell ?? (throw StateError('A cell is missing.'));

final class LiveliteDriver implements Driver {
  LiveliteDriver(this._db);

  final Database _db;

  @override
  Future<void> execute(String sql, List<Object?> parameters) =>
      _db.execute(sql, parameters);

  @override
  Future<void> batch(String sql, List<List<Object?>> sets) =>
      _db.executeBatch(sql, sets);

  @override
  Future<int> read(
    String sql,
    List<Object?> parameters,
    List<String> columns,
  ) async {
    final ResultSet rows = await _db.select(sql, parameters);
    for (final ResultRow row in rows) {
      for (final String column in columns) {
        _require(row[column]);
      }
    }
    return rows.length;
  }

  @override
  Future<Future<int> Function(String, List<Object?>)> follow(String sql) async {
    Completer<int> next = Completer<int>();
    _db.stream(sql).listen((rows) => next.complete(rows.length));
    await next.future;
    return (String write, List<Object?> parameters) async {
      next = Completer<int>();
      await _db.execute(write, parameters);
      return await next.future;
    };
  }
}

/// What a peer's `driver.js` exports. `select` gives an object for each row.
extension type Peer._(JSObject _) implements JSObject {
  external String get name;
  external JSPromise<JSAny?> execute(String sql, JSAny? parameters);
  external JSPromise<JSAny?> batch(String sql, JSAny? sets);
  external JSPromise<JSArray<JSObject>> select(String sql, JSAny? parameters);
}

/// Plain arrays: Dart's lists carry their type, which a message cannot.
JSAny _array(List<Object?> list) => _plain(list.toExternalReference);

@JS('plainArray')
external JSAny _plain(ExternalDartReference<Object> list);

final class PeerDriver implements Driver {
  PeerDriver(this._peer);

  final Peer _peer;

  @override
  Future<void> execute(String sql, List<Object?> parameters) =>
      _peer.execute(sql, _array(parameters)).toDart;

  @override
  Future<void> batch(String sql, List<List<Object?>> sets) =>
      _peer.batch(sql, _array(sets)).toDart;

  @override
  Future<int> read(
    String sql,
    List<Object?> parameters,
    List<String> columns,
  ) async {
    final JSArray<JSObject> rows = await _peer
        .select(sql, _array(parameters))
        .toDart;
    for (int index = 0; index < rows.length; index++) {
      for (final String column in columns) {
        _require(rows[index][column]);
      }
    }
    return rows.length;
  }

  /// It has no live queries, so it asks again.
  @override
  Future<Future<int> Function(String, List<Object?>)> follow(
    String sql,
  ) async => (String write, List<Object?> parameters) async {
    await execute(write, parameters);
    return await read(sql, const [], const []);
  };
}
