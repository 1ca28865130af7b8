import 'dart:convert';
import 'dart:io';

import '../native_build/build_failure.dart';
import '../native_build/target.dart';
import '../native_build/web_module.dart';
import 'run.dart';

/// The licences of livelite and of all that its libraries for [targets] hold.
///
/// The format is that of a NOTICES file, which Flutter shows on an app's
/// licence page: each entry is a name, an empty line and a text.
String notices(Uri packageRoot, Iterable<Target> targets) {
  final String own = File.fromUri(
    packageRoot.resolve('LICENSE'),
  ).readAsStringSync();
  final String mitTerms = own.substring(own.indexOf('Permission is hereby'));
  final Iterable<(String, String)> entries = [
    ('livelite', own),
    (
      'Rust standard library',
      'Copyright (c) The Rust Project Contributors\n\n$mitTerms',
    ),
    // The web module has its mathematics and string functions from musl.
    (
      'wasi-libc',
      'Copyright (c) 2005-2020 Rich Felker, et al., and the authors of wasi-libc\n\n$mitTerms',
    ),
    for (final _Crate crate in _shippedCrates(packageRoot, targets))
      for (final String text in crate.licences(mitTerms)) (crate.name, text),
  ];
  return {
    for (final (String name, String text) in entries)
      '$name\n\n${text.trim()}\n',
  }.join('${'-' * 80}\n');
}

Iterable<_Crate> _shippedCrates(Uri packageRoot, Iterable<Target> targets) {
  String cargo(List<String> arguments) => run('cargo', [
    ...arguments,
    '--locked',
  ], folder: packageRoot.resolve('native/'));
  final Set<String> linked = {
    for (final String line in LineSplitter.split(
      cargo([
        'tree',
        '--package=livelite',
        '--edges=normal,no-proc-macro',
        '--prefix=none',
        for (final Target target in targets) '--target=${target.triple}',
        '--target=$webTriple',
      ]),
    ))
      line.split(' ').take(2).join(' '),
  };
  final Map<String, Object?> metadata =
      jsonDecode(cargo(['metadata', '--format-version=1']))
          as Map<String, Object?>;
  return (metadata['packages']! as List<Object?>)
      .cast<Map<String, Object?>>()
      .map(_Crate.new)
      .where((crate) => !crate.isOurs)
      .where((crate) => crate.holdsC || linked.contains(crate.nameAndVersion));
}

extension type _Crate(Map<String, Object?> json) {
  String get name => json['name']! as String;
  String get nameAndVersion => '$name v${json['version']}';
  bool get isOurs => json['source'] == null;

  /// Such a crate is only a build dependency, but its C is compiled in.
  bool get holdsC => name.endsWith('-src');

  List<String> licences(String mitTerms) {
    final List<File> files =
        File(
            json['manifest_path']! as String,
          ).parent.listSync(recursive: holdsC).whereType<File>().toList()
          ..sort((a, b) => a.path.compareTo(b.path));
    final List<String> texts = [
      for (final File file in files)
        if (_licenceFile.hasMatch(file.uri.pathSegments.last))
          file.readAsStringSync()
        else if (holdsC && file.path.endsWith('.c'))
          ..._licenceComments(file),
    ];
    if (texts.isNotEmpty) return texts;
    if (!'${json['license']}'.split(RegExp(' OR |/')).contains('MIT')) {
      throw BuildFailure('the crate $name comes with no licence text.');
    }
    return ['Copyright (c) the authors of $name\n\n$mitTerms'];
  }
}

final RegExp _licenceFile = RegExp(
  '^((un)?licen[sc]e|copying|notice)',
  caseSensitive: false,
);

/// The BSD and MIT notices that parts of an amalgamation carry as comments.
Iterable<String> _licenceComments(File source) {
  final String text = utf8.decode(
    source.readAsBytesSync(),
    allowMalformed: true,
  );
  return RegExp('Redistributions in binary form|Permission is hereby granted')
      .allMatches(text)
      .map(
        (match) => text
            .substring(
              text.lastIndexOf('/*', match.start) + 2,
              text.indexOf('*/', match.end),
            )
            .replaceAll(RegExp(r'^ *\*+ ?', multiLine: true), ''),
      );
}
