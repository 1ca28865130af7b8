/// The messages that `sqflite_common` exchanges with a back end. It keeps them
/// under `src/`, where `sqflite_common_ffi` finds them too.
library;

// ignore_for_file: implementation_imports

import 'dart:collection';
import 'dart:typed_data';

import 'package:livelite/livelite.dart';
import 'package:sqflite_common/src/constant.dart';
import 'package:sqflite_common/src/exception.dart'
    show SqfliteDatabaseException;

export 'package:sqflite_common/src/constant.dart';
export 'package:sqflite_common/src/mixin/import_mixin.dart'
    show
        SqfliteDatabase,
        SqfliteDatabaseBase,
        SqfliteDatabaseException,
        SqfliteDatabaseFactoryBase,
        SqfliteDatabaseOpenHelper;
export 'package:sqflite_common/src/utils.dart'
    show lockWarningCallback, lockWarningDuration;

/// The method behind `androidSetLocale`, which only the Flutter plugin declares.
const String methodAndroidSetLocale = 'androidSetLocale';

/// The argument of that method, which is a language tag.
const String paramLocale = 'locale';

/// The arguments of a method, or one operation of a batch.
typedef Message = Map<Object?, Object?>;

/// The SQL of [message] and its values, as livelite takes them.
(String, List<Object?>) statementOf(Message message) {
  final values = message[paramSqlArguments] as List<Object?>? ?? const [];
  return (
    message[paramSql]! as String,
    // SQLite stores NaN as NULL.
    values.any(_isNaN)
        ? [for (final it in values) _isNaN(it) ? null : it]
        : values,
  );
}

bool _isNaN(Object? value) => value is double && value.isNaN;

/// The answer to a query. A cell is decoded when the app reads it.
Map<String, Object?> packRows(ResultSet rows) {
  final width = rows.columns.length;
  // livelite copies a blob at each read, and the app may have changed an earlier copy.
  Map<int, Uint8List>? blobs;
  Object? cellAt(int row, int column) {
    try {
      final value = blobs?[row * width + column] ?? rows[row].at(column);
      if (value is Uint8List) {
        (blobs ??= <int, Uint8List>{})[row * width + column] = value;
      }
      return value;
    } on SqlException {
      // Under dart2js, reading an integer past 2^53 throws.
      return rows[row].get<BigInt>(rows.columns[column]);
    }
  }

  return <String, Object?>{
    'columns': rows.columns,
    'rows': _View<List<Object?>>(
      rows.length,
      (row) => _View<Object?>(width, (column) => cellAt(row, column)),
    ),
  };
}

/// The answer to an operation of a batch that has failed.
Map<String, Object?> packError(SqfliteDatabaseException error) =>
    <String, Object?>{
      paramErrorMessage: error.message,
      paramErrorData: error.result,
      paramErrorResultCode: error.getResultCode(),
    };

/// [error] as sqflite's own type, whose tests such as `isSyntaxError` read the
/// message. [failure] is sqflite's word for a kind of error.
SqfliteDatabaseException translate(
  Object error, {
  Object? sql,
  String? failure,
}) {
  if (error is SqfliteDatabaseException) return error;
  final cause = switch (error) {
    SqlException() => '${error.message} (code ${error.extendedCode})',
    DatabaseClosedException() => 'error database_closed',
    _ => '$error',
  };
  return SqfliteDatabaseException(
    failure == null ? cause : '$failure: $cause',
    sql == null ? null : <String, Object?>{paramSql: sql},
    resultCode: error is SqlException ? error.extendedCode : null,
  );
}

final class _View<T> extends ListBase<T> {
  _View(this.length, this._at);

  final T Function(int index) _at;

  @override
  final int length;

  @override
  T operator [](int index) => _at(index);

  @override
  set length(int _) => throw UnsupportedError('read-only');

  @override
  void operator []=(int index, T value) => throw UnsupportedError('read-only');
}
