/// For packages that put another library's API on top of livelite, such as
/// sqflite's, drift's or Flutter's. Start at [SqlSession]. Apps need only `livelite.dart`.
///
/// @docImport 'src/database/sql_session.dart';
library;

export 'src/database/connecting.dart' show fileExists;
export 'src/database/dialects.dart';
export 'src/database/sql_session.dart' show SqlSession;
export 'src/live/pager.dart' show ListPager;
export 'src/transport/platform.dart' show createFolderOf;
export 'src/wire/parameters.dart' show parameterBytes;
