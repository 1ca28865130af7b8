import 'package:flutter/foundation.dart';
import 'package:flutter/widgets.dart';
import 'package:path_provider/path_provider.dart';

/// The path to open for the app's database called [name], such as `app.db`.
///
/// It is in the app's support folder, which the user does not see and the system
/// does not clear. The web has no folders, so there it is [name] itself.
///
/// It can be called before `runApp`. Call it on the main isolate, and pass the
/// path to others.
Future<String> databasePath(String name) async {
  if (name.isEmpty || name.contains(RegExp(r'[/\\]'))) {
    throw ArgumentError.value(
      name,
      'name',
      'Must be the name of a file, without a folder',
    );
  }
  if (kIsWeb) return name;
  WidgetsFlutterBinding.ensureInitialized();
  final folder = await getApplicationSupportDirectory();
  return folder.uri.resolveUri(Uri(pathSegments: [name])).toFilePath();
}
