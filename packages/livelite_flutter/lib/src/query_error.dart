import 'package:flutter/widgets.dart';

/// Builds what is shown in place of the rows while a query fails.
typedef QueryErrorBuilder = Widget Function(BuildContext context, Object error);

/// Reports an [error] that the app has no builder for, so that it is not lost.
void reportQueryError(Object error, StackTrace trace) =>
    FlutterError.reportError(
      FlutterErrorDetails(
        exception: error,
        stack: trace,
        library: 'livelite_flutter',
        context: ErrorDescription('while following a query'),
      ),
    );

/// Shows [error] with [builder], or else as Flutter shows a build that has failed.
Widget buildQueryError(
  BuildContext context,
  Object error,
  QueryErrorBuilder? builder,
) =>
    builder?.call(context, error) ??
    ErrorWidget.builder(FlutterErrorDetails(exception: error));
