import 'dart:convert';
import 'dart:io';

import 'checksum.dart';

/// The files that the native library is built from.
final class Sources {
  Sources(this.packageRoot) {
    final Uri native = packageRoot.resolve('native/');
    for (final String name in ['Cargo.toml', 'Cargo.lock', 'build.rs']) {
      final File file = File.fromUri(native.resolve(name));
      if (file.existsSync()) files.add(file.uri);
    }
    _addTree(Directory.fromUri(native.resolve('src/')));
    _addTree(Directory.fromUri(native.resolve('sqlite-sys/')));
    files.sort((Uri a, Uri b) => a.path.compareTo(b.path));
  }

  final Uri packageRoot;
  final List<Uri> files = [];

  /// Changes when the name or content of any of the [files] does.
  String get fingerprint => checksum(files.expand(_nameAndContent));

  Iterable<int> _nameAndContent(Uri file) => [
    ...utf8.encode(file.path.substring(packageRoot.path.length)),
    0,
    // Git on Windows may have added carriage returns.
    ...File.fromUri(file).readAsBytesSync().where((byte) => byte != 0x0d),
    0,
  ];

  void _addTree(Directory folder) {
    for (final FileSystemEntity entry in folder.listSync()) {
      final String name = entry.path.split(Platform.pathSeparator).last;
      // pub leaves hidden files out of an archive.
      if (name.startsWith('.')) continue;
      if (entry is Directory) {
        _addTree(entry);
      } else {
        files.add(entry.uri);
      }
    }
  }
}
