import '../wire/options.dart';

/// Among a database's `extensions`, makes `REGEXP` read patterns as [RegExp]
/// does, as it does in drift. It is built in, and loads no file.
///
/// Backreferences, look-around and Unicode properties are errors.
final SqliteExtension dartRegExp = SqliteExtension.file(':dart-regexp:');
