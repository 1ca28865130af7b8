import 'dart:async';

import 'package:flutter/foundation.dart';
import 'package:flutter/widgets.dart';
import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import 'query_error.dart';

/// Builds a widget from a live query's rows, and again whenever they change.
///
/// It listens anew only when [db], [sql] or the values in [parameters] change,
/// and shows the old rows until the new ones come.
class LiveBuilder extends StatefulWidget {
  /// Follows [sql] on [db].
  const LiveBuilder({
    super.key,
    required this.db,
    required this.sql,
    this.parameters = const <Object?>[],
    required this.builder,
    this.loading,
    this.error,
  });

  /// The database to read.
  final Database db;

  /// A query, as for [Database.stream].
  final String sql;

  /// A list or a map. It is compared by its values, so it can be made in `build`.
  final Object parameters;

  /// Builds the widget for a result.
  final Widget Function(BuildContext context, ResultSet rows) builder;

  /// What is shown until the first rows come. By default that is nothing.
  final Widget? loading;

  /// Builds what is shown while the query fails. Without it, the error goes to
  /// [FlutterError.onError], and is shown as that of a build would be.
  final QueryErrorBuilder? error;

  @override
  State<LiveBuilder> createState() => _LiveBuilderState();
}

class _LiveBuilderState extends State<LiveBuilder> {
  StreamSubscription<ResultSet>? _subscription;
  Uint8List? _values;
  ResultSet? _rows;
  Object? _error;

  /// The builder that goes with [_rows]. Other SQL may have other columns, so
  /// its builder has to wait for its own rows.
  Widget Function(BuildContext, ResultSet)? _builderOfOldRows;

  @override
  void initState() {
    super.initState();
    _listen(_currentValues());
  }

  @override
  void didUpdateWidget(LiveBuilder old) {
    super.didUpdateWidget(old);
    final values = _currentValues();
    if (widget.sql != old.sql) _builderOfOldRows ??= old.builder;
    if (widget.db != old.db ||
        widget.sql != old.sql ||
        !listEquals(values, _values)) {
      _listen(values);
    }
  }

  /// It is null for parameters that cannot be bound. The stream gives the error for those.
  Uint8List? _currentValues() {
    try {
      return parameterBytes(widget.parameters);
    } on ArgumentError {
      return null;
    }
  }

  void _listen(Uint8List? values) {
    _values = values;
    _subscription?.cancel();
    _subscription = widget.db
        .stream(widget.sql, widget.parameters)
        .listen(
          (rows) => setState(() {
            _rows = rows;
            _error = _builderOfOldRows = null;
          }),
          onError: (Object error, StackTrace trace) {
            if (widget.error == null) reportQueryError(error, trace);
            setState(() => _error = error);
          },
        );
  }

  @override
  Widget build(BuildContext context) => switch ((_error, _rows)) {
    (final error?, _) => buildQueryError(context, error, widget.error),
    (_, final rows?) => (_builderOfOldRows ?? widget.builder)(context, rows),
    _ => widget.loading ?? const SizedBox.shrink(),
  };

  @override
  void dispose() {
    _subscription?.cancel();
    super.dispose();
  }
}
