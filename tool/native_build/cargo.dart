import 'dart:io';

import 'build_failure.dart';
import 'target.dart';

/// Builds the release library for [target] and returns where cargo left it.
Future<File> buildWithCargo({
  required Uri packageRoot,
  required Target target,
  required Uri buildFolder,
}) async {
  final Process cargo;
  try {
    cargo = await Process.start('cargo', [
      'build',
      '--release',
      '--locked',
      '--package=livelite',
      '--target=${target.triple}',
      '--target-dir=${buildFolder.toFilePath()}',
    ], workingDirectory: packageRoot.resolve('native/').toFilePath());
  } on ProcessException {
    throw const BuildFailure('cargo is missing: see https://rustup.rs.');
  }
  await Future.wait([
    cargo.stdout.drain<void>(),
    stderr.addStream(cargo.stderr),
  ]);
  if (await cargo.exitCode != 0) {
    throw BuildFailure('cargo could not build for ${target.label}; see above.');
  }
  return File.fromUri(
    buildFolder.resolve('${target.triple}/release/${target.libraryName}'),
  );
}
