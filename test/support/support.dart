/// Everything that a test file needs besides livelite itself.
library;

export 'concurrency.dart';
export 'databases.dart';
export 'expect.dart';
export 'files.dart';
export 'matchers.dart';
export 'processes.dart';
export 'recorder.dart';
export 'runner.dart';
