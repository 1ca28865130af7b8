import 'package:livelite/adapter.dart';
import 'package:livelite/livelite.dart';

import 'host_web.dart' if (dart.library.io) 'host_native.dart' as host;

/// The habits of the SQLite that sqflite uses on a system, on which an app's SQL
/// and files may rely.
final class SystemSqlite {
  /// The habits on the operating system [_name], whose language is [_locale].
  const SystemSqlite(this._name, this._locale);

  /// The habits on this system.
  SystemSqlite.current() : this(host.operatingSystem, host.localeName);

  final String _name;
  final String _locale;

  bool get _isAndroid => _name == 'android';

  bool get _hasPlugin => _isAndroid || _name == 'ios' || _name == 'macos';

  /// How long a write waits behind another isolate's idle transaction. The plugin gives
  /// all isolates one connection, and queues their calls. sqflite_common_ffi fails at once.
  Duration get busyTimeout => Duration(seconds: _hasPlugin ? 60 : 5);

  /// Android sorts LOCALIZED in the phone's language.
  String? get locale => _isAndroid ? _locale : null;

  /// The extensions that make livelite answer as that SQLite does.
  List<SqliteExtension> get extensions => <SqliteExtension>[
    sqfliteDialect,
    if (_isAndroid) androidDialect,
  ];

  /// The settings in which that SQLite differs from SQLite's defaults.
  List<String> get setup => <String>[
    // Without it, a migration that renames a parent table aside takes the children's keys along.
    if (_hasPlugin) 'PRAGMA legacy_alter_table = ON',
    if (_isAndroid) 'PRAGMA secure_delete = ON',
  ];
}
