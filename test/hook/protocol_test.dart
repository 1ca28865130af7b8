import 'dart:convert';
import 'dart:io';

import '../support/support.dart';
import 'fake_machine.dart';

Future<ProcessResult> _runProgram(FakeMachine machine, Map code) {
  final input = machine.write('input.json', jsonEncode(machine.input(code)));
  final [dart, ...arguments] = dartCommand('hook/build.dart', [
    '--config=${input.path}',
  ]);
  return Process.run(
    dart,
    arguments,
    environment: machine.variables,
    includeParentEnvironment: false,
  );
}

void main() => group('the hook', skip: withoutShell, () {
  test('writes one bundled code asset to its output file', () async {
    final machine = FakeMachine();
    final result = await _runProgram(machine, android('arm64'));
    expect(result.exitCode, 0, reason: '${result.stderr}');
    final output = jsonDecode(
      File('${machine.home}/output.json').readAsStringSync(),
    );
    expect(output['status'], 'success');
    expect(output['assets'], [
      {
        'type': 'code_assets/code',
        'encoding': {
          'id': 'package:livelite/livelite',
          'file': '${machine.home}/shared/android-arm64-24/liblivelite.so',
          'link_mode': {'type': 'dynamic_loading_bundle'},
        },
      },
    ]);
  });

  test('fails with advice and no stack trace', () async {
    final result = await _runProgram(
      FakeMachine()..remove('bin/cargo'),
      macos('x64'),
    );
    expect(result.exitCode, 1);
    expect(result.stderr, contains('building for macos-x64 needs Rust'));
    expect(result.stderr, isNot(contains('#0')));
  });

  test('does nothing when no code is asked for', () async {
    final machine = FakeMachine();
    final output = await machine.run(null);
    expect(output['assets'], isEmpty);
    expect(machine.cargoRan, isFalse);
  });

  test('depends on the source files, not on folders or build output', () async {
    final machine = FakeMachine()..write('package/native/target/old', '');
    final dependencies =
        (await machine.run(android('x64')))['dependencies'] as List;
    expect(dependencies.toList()..sort(), [
      for (final path in [
        'Cargo.lock',
        'Cargo.toml',
        'sqlite-sys/build.rs',
        'src/lib.rs',
      ])
        '${machine.home}/package/native/$path',
    ]);
  });

  test('builds inside the package only where native/target exists', () async {
    final machine = FakeMachine();
    await machine.run(android('x64'));
    expect(
      machine.cargoArguments,
      contains('--target-dir=${machine.home}/shared/cargo'),
    );

    machine.write('package/native/target/old', '');
    await machine.run(android('x64'));
    expect(
      machine.cargoArguments,
      contains('--target-dir=${machine.home}/package/native/target'),
    );
  });

  test('is the only Dart file in hook/, as pub requires', () {
    final files = Directory(projectPath('hook')).listSync(recursive: true);
    expect(files.map((file) => file.uri.pathSegments.last), ['build.dart']);
  });
});
