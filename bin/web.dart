/// `dart run livelite:web FOLDER` puts the worker and the module where a page can load them.
library;

import 'dart:io';
import 'dart:isolate';

import '../tool/native_build/build_failure.dart';
import '../tool/native_build/web_module.dart';

const String _usage = """
Usage: dart run livelite:web FOLDER

Puts livelite's worker and WebAssembly module into FOLDER. Serve that from the
page's own origin, and give its address to Database.open as `webAssets`.""";

Future<void> main(List<String> arguments) => reportingFailure(() async {
  if (arguments case ['--help' || '-h']) return stdout.writeln(_usage);
  if (arguments.length != 1 || arguments.single.startsWith('-')) {
    throw const BuildFailure('name one folder.\n\n$_usage');
  }
  final Uri root = Isolate.resolvePackageUriSync(
    Uri.parse('package:livelite/'),
  )!.resolve('..');
  final Directory folder = Directory(arguments.single);
  try {
    folder.createSync(recursive: true);
    final Directory assets = Directory.fromUri(root.resolve('assets/'));
    for (final File file in [
      await _module(root),
      ...assets.listSync().whereType<File>().where(
        (it) => it.path.endsWith('.js'),
      ),
    ]) {
      // Not `copy`, which would empty a file that is its own target.
      File(
        '${folder.path}/${file.uri.pathSegments.last}',
      ).writeAsBytesSync(file.readAsBytesSync());
    }
  } on FileSystemException catch (error) {
    throw BuildFailure(
      'cannot write ${error.path}: ${error.osError?.message}.',
    );
  }
  stdout.writeln("livelite's web assets are in ${folder.path}");
});

/// The archive has the module beside its libraries. A checkout may have a stale one.
Future<File> _module(Uri root) async {
  bool has(String folder) =>
      Directory.fromUri(root.resolve(folder)).existsSync();
  final File packaged = File.fromUri(root.resolve('assets/$webModuleName'));
  if (has('prebuilt/') && packaged.existsSync()) return packaged;
  stderr.writeln(
    'Building $webModuleName. The first time takes a few minutes.',
  );
  // As for the hook: a package in pub's cache is not ours to write in.
  final Uri buildFolder = has('native/target/')
      ? root.resolve('native/target/')
      : Directory.current.uri.resolve('.dart_tool/livelite/');
  return await buildWebModule(root, buildFolder);
}
