import 'dart:io';

/// The system's name, such as `android` or `ios`.
String get operatingSystem => Platform.operatingSystem;

/// The user's language.
String get localeName => Platform.localeName;
