import '../../tool/native_build/prebuilt.dart';
import '../../tool/native_build/sources.dart';
import '../../tool/native_build/target.dart';
import '../support/support.dart';
import 'fake_machine.dart';

const _folder = 'package/prebuilt/android-arm64';

FakeMachine _withPrebuilt() {
  final machine = FakeMachine();
  Prebuilt(
    machine.packageRoot.resolve('prebuilt/'),
    Target.androidArm64,
  ).store(machine.write('built', 'ready-made'), Sources(machine.packageRoot));
  return machine;
}

void main() => group('a prebuilt library', skip: withoutShell, () {
  test('is used with no toolchain', () async {
    final machine = _withPrebuilt()..remove('bin');
    final library = await machine.library(android('arm64', ndk: null));
    expect(library.readAsStringSync(), 'ready-made');
  });

  test('is used whatever the line endings and hidden files', () async {
    final machine = _withPrebuilt()
      ..write('package/native/src/lib.rs', 'a line\r\n')
      ..write('package/native/src/.DS_Store', '');
    await machine.run(android('arm64'));
    expect(machine.cargoRan, isFalse);
  });

  for (final (path, reason) in [
    ('package/native/src/lib.rs', 'was built from other sources'),
    ('package/native/src/new/mod.rs', 'was built from other sources'),
    ('package/native/Cargo.lock', 'was built from other sources'),
    ('$_folder/liblivelite.so', 'does not match its checksum'),
    ('$_folder/manifest.json', 'does not match its checksum'),
  ]) {
    test('gives way to cargo after a write to $path', () async {
      final machine = _withPrebuilt()..write(path, 'changed');
      final library = await machine.library(android('arm64'));
      expect(library.readAsStringSync(), 'aarch64-linux-android');

      machine.remove('bin/cargo');
      await expectLater(machine.run(android('arm64')), failsSaying(reason));
    });
  }

  for (final (situation, code, defines) in [
    ('another architecture', android('x64'), null),
    ('an older system', android('arm64', api: 19), null),
    ('build_from_source', android('arm64'), {'build_from_source': true}),
  ]) {
    test('gives way to cargo for $situation', () async {
      final machine = _withPrebuilt();
      await machine.run(code, defines: defines);
      expect(machine.cargoRan, isTrue);
    });
  }
});
