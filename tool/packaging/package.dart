import 'dart:io';

import '../native_build/build_failure.dart';
import '../native_build/cargo.dart';
import '../native_build/prebuilt.dart';
import '../native_build/programs.dart';
import '../native_build/sources.dart';
import '../native_build/target.dart';
import '../native_build/web_module.dart';
import 'archive.dart';
import 'library_checks.dart';

const String _usage = '''
Usage: tool/package [--target=NAME]... [--import=FOLDER]... [--repository=URL]
       tool/package --library=NAME...

Writes build/livelite-VERSION.tar.gz, with a prebuilt library for this machine
and the module for browsers.
  --target=NAME     Also build for NAME, such as android-arm64.
  --import=FOLDER   Also take the libraries of another machine's build/prebuilt/.
  --repository=URL  Name this repository in the archive's pubspec.
  --library=NAME    Only build and check NAME's library, into build/prebuilt/.''';

final Uri _root = Platform.script.resolve('../../');

Future<void> main(List<String> arguments) => reportingFailure(() async {
  if (arguments.contains('--help')) return stdout.writeln(_usage);
  final Set<Target> targets = {Target.host};
  final Set<Target> librariesOnly = {};
  final Map<Target, Prebuilt> libraries = {};
  final Sources sources = Sources(_root);
  String? repository;
  for (final String argument in arguments) {
    final [String flag, ...List<String> rest] = argument.split('=');
    switch ((flag, rest.join('='))) {
      case ('--target', final String name):
        targets.add(Target.named(name));
      case ('--library', final String name):
        librariesOnly.add(Target.named(name));
      case ('--import', final String folder) when folder.isNotEmpty:
        libraries.addAll(_import(folder, sources));
      case ('--repository', final String url) when url.isNotEmpty:
        repository = url;
      default:
        throw BuildFailure('"$argument" is not an option.\n\n$_usage');
    }
  }
  for (final Target target in librariesOnly.isEmpty ? targets : librariesOnly) {
    libraries[target] ??= await _build(target, sources);
  }
  for (final Prebuilt(:Target target, :File library) in libraries.values) {
    stdout.writeln('${target.label}: ${library.lengthSync()} bytes');
  }
  if (librariesOnly.isNotEmpty) return;
  final File module = await _buildModule();
  stdout.writeln(
    writeArchive(_root, libraries.values, module, repository: repository).path,
  );
});

List<String> _privateFolders(Programs programs) => [
  _root.toFilePath(),
  for (final String folder in [?programs.home, ?programs.cargoHome])
    joinPath([folder, '']),
];

Future<File> _buildModule() async {
  stdout.writeln('Building for the web');
  final File module = await buildWebModule(
    _root,
    _root.resolve('native/target/'),
  );
  final List<String> faults = faultsOfModule(
    module,
    _privateFolders(Programs(Platform.environment)),
  );
  if (faults.isNotEmpty) {
    throw BuildFailure('the web module ${faults.join('; ')}.');
  }
  stdout.writeln('web: ${gzippedSize(module)} bytes gzipped');
  return module;
}

Future<Prebuilt> _build(Target target, Sources sources) async {
  stdout.writeln('Building for ${target.label}');
  final Programs programs = Programs(Platform.environment);
  final File built = await buildWithCargo(
    target,
    programs,
    packageRoot: _root,
    buildFolder: _root.resolve('native/target/'),
    osVersion: target.oldestOsVersion,
  );
  final List<String> faults = faultsOf(
    built,
    target,
    _privateFolders(programs),
  );
  if (faults.isNotEmpty) {
    throw BuildFailure('the ${target.label} library ${faults.join('; ')}.');
  }
  return Prebuilt(_root.resolve('build/prebuilt/'), target)
    ..store(built, sources);
}

Map<Target, Prebuilt> _import(String path, Sources sources) {
  final Uri folder = Directory(path).absolute.uri;
  final Iterable<Prebuilt> found = Target.values
      .map((target) => Prebuilt(folder, target))
      .where((prebuilt) => prebuilt.library.existsSync());
  if (found.isEmpty) throw BuildFailure('$path holds no prebuilt library.');
  for (final Prebuilt prebuilt in found) {
    if (prebuilt.objection(sources, prebuilt.target.oldestOsVersion)
        case final String objection) {
      throw BuildFailure('${prebuilt.library.path} $objection.');
    }
  }
  return {for (final Prebuilt prebuilt in found) prebuilt.target: prebuilt};
}
