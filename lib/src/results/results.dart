export 'diagnostics.dart';
export 'paged_rows.dart';
export 'query_trace.dart';
export 'result_diff.dart';
export 'result_set.dart';
export 'stream_plan.dart';
export 'typed_row.dart';
export 'write_result.dart';
