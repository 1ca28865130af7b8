import 'dart:io';

/// Finds and runs the programs of a build, under one set of variables.
final class Programs {
  Programs(this._inherited);

  final Map<String, String> _inherited;

  String? variable(String name) => _inherited[name];

  String? get home => variable(Platform.isWindows ? 'USERPROFILE' : 'HOME');

  String? get cargoHome =>
      variable('CARGO_HOME') ??
      (home == null ? null : joinPath([home!, '.cargo']));

  late final List<String> _folders = [
    // Xcode puts its bare compilers first, and those find no SDK to link with.
    ...?variable('PATH')
        ?.split(_separator)
        .where((folder) => !folder.contains('.app/Contents/Developer/')),
    // An IDE's builds often miss the shell profile that adds rustup's folder.
    if (cargoHome case final String folder) joinPath([folder, 'bin']),
  ];

  /// The variables to give a child process.
  Map<String, String> get environment => {
    for (final MapEntry(:key, :value) in _inherited.entries)
      if (key.toUpperCase() != 'PATH') key: value,
    'PATH': _folders.join(_separator),
  };

  /// The full path of the program [name], or null if it is not installed.
  String? find(String name) => _folders
      .map((folder) => joinPath([folder, executableName(name)]))
      .where((path) => File(path).existsSync())
      .firstOrNull;

  /// What the program [name] prints, or null if it is missing or fails.
  String? ask(String name, List<String> arguments, {Uri? folder}) {
    final String? program = find(name);
    if (program == null) return null;
    final ProcessResult result = Process.runSync(
      program,
      arguments,
      workingDirectory: folder?.toFilePath(),
      environment: environment,
      includeParentEnvironment: false,
    );
    return result.exitCode == 0 ? '${result.stdout}'.trim() : null;
  }
}

final String _separator = Platform.isWindows ? ';' : ':';

String executableName(String name) => Platform.isWindows ? '$name.exe' : name;

String joinPath(List<String> parts) => parts.join(Platform.pathSeparator);
