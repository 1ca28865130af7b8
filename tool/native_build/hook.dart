import 'dart:io';

import 'build_failure.dart';
import 'cargo.dart';
import 'hook_input.dart';
import 'prebuilt.dart';
import 'programs.dart';
import 'sources.dart';

/// Provides the library that [input] asks for, and returns the hook's output.
Future<Map<String, Object?>> runHook(HookInput input, Programs programs) async {
  if (!input.wantsCode) return _output(assets: [], dependencies: []);
  if (!input.allowsDynamicLibrary) {
    throw const BuildFailure('static linking is not supported.');
  }
  final Sources sources = Sources(input.packageRoot);
  final Prebuilt prebuilt = Prebuilt(
    input.packageRoot.resolve('prebuilt/'),
    input.target,
  );
  final String? objection = input.buildFromSource
      ? 'is turned down by build_from_source'
      : prebuilt.objection(sources, input.osVersion);
  final File library = objection == null
      ? prebuilt.library
      : await _build(input, programs, objection);

  return _output(
    assets: [
      {
        'type': codeAssetType,
        'encoding': {
          'id': 'package:livelite/livelite',
          'file': _handOver(library, input).path,
          'link_mode': {'type': 'dynamic_loading_bundle'},
        },
      },
    ],
    // Flutter takes a folder for a missing file, and then never skips this step.
    // A new source is still noticed, through the file that comes to name it.
    dependencies: [
      ...sources.files,
      for (final File file in [prebuilt.library, prebuilt.manifest])
        if (file.existsSync()) file.uri,
    ],
  );
}

Future<File> _build(
  HookInput input,
  Programs programs,
  String objection,
) async {
  // Apps that depend on a working checkout share its compiled SQLite. Any
  // other copy of the package, such as the pub cache's, is never written to.
  final Uri checkoutBuilds = input.packageRoot.resolve('native/target/');
  try {
    return await buildWithCargo(
      input.target,
      programs,
      packageRoot: input.packageRoot,
      buildFolder: Directory.fromUri(checkoutBuilds).existsSync()
          ? checkoutBuilds
          : input.sharedFolder.resolve('cargo/'),
      osVersion: input.osVersion,
      appCompiler: input.compiler,
    );
  } on BuildFailure catch (failure) {
    throw BuildFailure(
      '${failure.message}\n(A prebuilt ${input.target.label} library $objection.)',
    );
  }
}

/// Copies [library] to a place that no other app or configuration builds into.
File _handOver(File library, HookInput input) {
  final String folder = [input.target.label, ?input.osVersion].join('-');
  final File copy = File.fromUri(
    input.sharedFolder.resolve('$folder/${input.target.libraryName}'),
  );
  copy.parent.createSync(recursive: true);
  // Renamed into place, because a running program may have the last one loaded.
  return library.copySync('${copy.path}.new').renameSync(copy.path);
}

Map<String, Object?> _output({
  required List<Object> assets,
  required List<Uri> dependencies,
}) => {
  'timestamp': DateTime.now().toString(),
  'status': 'success',
  'assets': assets,
  'dependencies': [for (final Uri uri in dependencies) uri.toFilePath()],
};
