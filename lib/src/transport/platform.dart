/// All that differs between platforms. Another one is a folder beside `native/`
/// that exports the same names, and a condition on this export.
library;

export 'native/native.dart';
