/// Widgets that show livelite's live queries. This also exports all of livelite.
library;

export 'package:livelite/livelite.dart';

export 'src/database_lifecycle.dart';
export 'src/database_path.dart';
export 'src/live_builder.dart';
export 'src/live_list_view.dart';
export 'src/query_error.dart' show QueryErrorBuilder;
