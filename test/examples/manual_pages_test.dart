import 'dart:io';

import '../support/support.dart';

String _read(Uri file) =>
    File.fromUri(file).readAsStringSync().replaceAll('\r\n', '\n');

Iterable<String> _all(String pattern, String text) => RegExp(
  pattern,
  multiLine: true,
  dotAll: true,
).allMatches(text).map((match) => match[1]!);

String _prose(Uri page) => _read(
  page,
).replaceAll(RegExp('^```.*?^```', multiLine: true, dotAll: true), '');

/// The anchors that GitHub and pub give to the headings of [page].
Iterable<String> _anchors(Uri page) => _all(r'^#+ ([^\n]+)', _prose(page)).map(
  (heading) => heading
      .toLowerCase()
      .replaceAll(RegExp(r'[^\w -]'), '')
      .replaceAll(' ', '-'),
);

List<Uri> _pages() => [
  for (final folder in [
    Directory(projectPath('.')),
    Directory(projectPath('doc')),
    ...Directory(projectPath('packages')).listSync().whereType<Directory>(),
  ])
    for (final file in folder.listSync())
      if (file.path.endsWith('.md')) file.absolute.uri,
];

bool _resolves(Uri link) {
  final target = link.removeFragment();
  if (!link.hasFragment) {
    return FileSystemEntity.typeSync(target.toFilePath()) !=
        FileSystemEntityType.notFound;
  }
  return File.fromUri(target).existsSync() &&
      _anchors(target).contains(link.fragment);
}

/// [source] without its comments, annotations and strings.
String _code(String source) => source.replaceAll(
  RegExp(r'''//.*|@\w+(\(.*\))?|'(\\.|[^'\\\n])*'|"(\\.|[^"\\\n])*"'''),
  '',
);

/// The name that [line] declares, which stands before its parameters, its value
/// or its end.
String? _declared(String line) =>
    RegExp(r'(?:class|enum|extension|typedef) (\w+)').firstMatch(line)?[1] ??
    RegExp(
      r'([\w.]+)(?:<[\w ,]+>)?(?:\(| =| \{|[;,]$)',
    ).firstMatch(line.replaceAll(RegExp(r'\bFunction\(.*?\)'), ''))?[1];

/// The public declarations of [library], each with its public members.
///
/// The formatter puts a declaration at the margin, and a member two spaces in.
Map<String, Set<String>> _exports(Uri library) {
  final source = _read(library);
  final found = <String, Set<String>>{};
  for (final directive in _all("^(?:export|part) ('.*?);", source)) {
    final shown = _all(r'show\s(.*)', directive).firstOrNull;
    final names = shown?.split(',').map((name) => name.trim());
    final file = library.resolve(directive.split("'")[1]);
    found.addAll(
      _exports(file)
        ..removeWhere((name, _) => !(names?.contains(name) ?? true)),
    );
    if (names != null) expect(found.keys.toSet().containsAll(names), true);
  }
  var members = <String>{};
  for (final line in _code(source).split('\n')) {
    if (line.startsWith(RegExp('(import|export|part|library)\\b'))) {
      members = {};
    } else if (line.startsWith(RegExp(r'\w'))) {
      members = {};
      final name = _declared(line) ?? fail('No name was found in: $line');
      if (name.startsWith('_')) continue;
      final isType = line.contains(RegExp(r'\b(class|enum|extension) '));
      found[name] = isType ? members : {};
    } else if (line.startsWith(RegExp(r'  \w'))) {
      final name = _declared(line)?.split('.').last;
      if (name != null && !name.startsWith('_')) members.add(name);
    }
  }
  return found;
}

void main() {
  test('every link between pages leads to a file and a heading', () {
    final links = [
      for (final page in _pages())
        for (final link in _all(r'\]\(([^)\s]+)\)', _prose(page)))
          if (!Uri.parse(link).hasScheme) (page, page.resolve(link)),
    ];
    expect(links, isNotEmpty);
    expect(links.where((link) => !_resolves(link.$2)).toList(), isEmpty);
  });

  test('the API page names every export, member and option', () {
    final root = Directory(projectPath('.')).absolute.uri;
    final exports = {
      ..._exports(root.resolve('lib/livelite.dart')),
      ..._exports(root.resolve('lib/adapter.dart')),
    };
    final open = _all(
      r'Future<Database> open\((.*?)\}\)',
      _read(root.resolve('lib/src/database/database.dart')),
    ).single;
    final names = {
      ...exports.keys,
      ...exports.values.expand((members) => members),
      ..._all(r'(\w+)(?: = [^\n]*)?,$', open),
    }..remove('toString');
    // One name of each kind shows that the source was understood.
    const samples = {'ftsQuery', 'changes', 'transaction', 'full', 'readers'};
    expect(samples.difference(names), isEmpty);

    final spans = _all('`([^`]+)`', _prose(root.resolve('doc/api.md')));
    final listed = _all(r'(\w+)', spans.join(' ')).toSet();
    expect(names.difference(listed), isEmpty);
  });
}
