/// All that differs between platforms. Each folder exports the same names.
library;

export 'native/native.dart' if (dart.library.js_interop) 'web/web.dart';
