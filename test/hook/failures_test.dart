import '../support/support.dart';
import 'fake_machine.dart';

void main() => group('the message', skip: withoutShell, () {
  for (final (missing, code, command) in [
    ('bin/cargo', android('arm64'), 'https://sh.rustup.rs | sh'),
    ('bin/rustc', android('arm64'), 'rustup default stable'),
    (
      'rust/lib/rustlib/aarch64-linux-android',
      android('arm64'),
      'rustup target add aarch64-linux-android',
    ),
    ('bin/xcrun', macos('arm64'), 'xcode-select --install'),
    (null, android('arm64', ndk: null), 'sdkmanager "ndk;'),
    (null, request('linux', 'arm'), 'apt-get install gcc-arm-linux-gnueabihf'),
  ]) {
    test('for a missing tool says `$command`', () async {
      final machine = FakeMachine();
      if (missing != null) machine.remove(missing);
      await expectLater(machine.run(code), failsSaying(command));
      expect(machine.cargoRan, isFalse);
    });
  }

  for (final (lack, cause) in <(String, void Function(FakeMachine))>[
    ('cargo', (machine) => machine.remove('bin/cargo')),
    ('toolchain', (machine) => machine.install('bin/rustc', 'exit 1')),
    ('target', (machine) => machine.remove('rust/lib')),
    (
      'version',
      (machine) =>
          machine.install('bin/cargo', 'echo requires rustc >&2; exit 1'),
    ),
  ]) {
    test('for a missing Rust $lack says that RUSTUP_HOME is hidden', () {
      final machine = FakeMachine();
      cause(machine);
      return expectLater(
        machine.run(android('x64')),
        failsSaying(RegExp('hides CARGO_HOME, RUSTUP_HOME.*first on PATH')),
      );
    });
  }

  for (final (cargoSays, advice) in [
    ('livelite@0.1.0 requires rustc 1.95', 'rustup update'),
    ('error: linker `cc` not found', 'a C compiler for this machine'),
    (
      'error: linker `link.exe` not found',
      'winget install Microsoft.VisualStudio',
    ),
    ('error: something else', 'error: something else'),
  ]) {
    test('for "$cargoSays" says "$advice"', () async {
      final machine = FakeMachine()
        ..install('bin/cargo', "echo '$cargoSays' >&2; exit 101");
      await expectLater(machine.run(android('x64')), failsSaying(advice));
    });
  }

  for (final (code, cause) in [
    (request('fuchsia', 'x64'), 'fuchsia-x64 is not a supported target'),
    (ios('x64', 'iphoneos'), 'ios-x64 is not a supported target'),
    (request('android', 'x64'), 'android.target_ndk_api'),
    ({...android('x64'), 'link_mode_preference': 'static'}, 'static linking'),
  ]) {
    test('for a bad request says "$cause"', () {
      return expectLater(FakeMachine().run(code), failsSaying(cause));
    });
  }
});
