import 'dart:io';

import '../native_build/prebuilt.dart';
import '../native_build/web_module.dart';
import 'notices.dart';
import 'run.dart';

/// Writes the pub archive of the files that git tracks, with [libraries], the web's
/// [module] and their licences. [repository] is a URL to name in its pubspec.
File writeArchive(
  Uri root,
  Iterable<Prebuilt> libraries,
  File module, {
  String? repository,
}) {
  final String pubspec = File.fromUri(
    root.resolve('pubspec.yaml'),
  ).readAsStringSync();
  final String version = RegExp(
    r'^version: (\S+)',
    multiLine: true,
  ).firstMatch(pubspec)![1]!;
  final File archive = File.fromUri(
    root.resolve('build/livelite-$version.tar.gz'),
  );
  // Outside the checkout, where no .gitignore hides the libraries from pub.
  final Directory stage = Directory.systemTemp.createTempSync(
    'livelite_package_',
  );
  File staged(String path) =>
      File.fromUri(stage.uri.resolveUri(Uri.file(path)))
        ..parent.createSync(recursive: true);
  try {
    for (final String path in run('git', [
      'ls-files',
      '-z',
    ], folder: root).split('\x00')) {
      final File file = File.fromUri(root.resolveUri(Uri.file(path)));
      if (file.existsSync()) file.copySync(staged(path).path);
    }
    for (final Prebuilt prebuilt in libraries) {
      for (final File file in [prebuilt.library, prebuilt.manifest]) {
        file.copySync(
          staged(
            'prebuilt/${prebuilt.target.label}/${file.uri.pathSegments.last}',
          ).path,
        );
      }
    }
    module.copySync(staged('assets/$webModuleName').path);
    staged('NOTICES').writeAsStringSync(
      notices(root, libraries.map((prebuilt) => prebuilt.target)),
    );
    if (repository != null) {
      staged(
        'pubspec.yaml',
      ).writeAsStringSync('$pubspec\nrepository: $repository\n');
    }
    archive.parent.createSync(recursive: true);
    run(Platform.resolvedExecutable, [
      'pub',
      'publish',
      '--skip-validation',
      '--to-archive=${archive.path}',
    ], folder: stage.uri);
    return archive;
  } finally {
    stage.deleteSync(recursive: true);
  }
}
