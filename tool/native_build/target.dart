import 'dart:ffi' show Abi;

import 'build_failure.dart';

/// A system that the core can be built for.
///
/// [os] and [architecture] are spelt as in the hook protocol.
enum Target {
  androidArm('android', 'arm', 'armv7-linux-androideabi'),
  androidArm64('android', 'arm64', 'aarch64-linux-android'),
  androidIa32('android', 'ia32', 'i686-linux-android'),
  androidX64('android', 'x64', 'x86_64-linux-android'),
  iosArm64('ios', 'arm64', 'aarch64-apple-ios'),
  iosSimulatorArm64('ios', 'arm64', 'aarch64-apple-ios-sim', simulator: true),
  iosSimulatorX64('ios', 'x64', 'x86_64-apple-ios', simulator: true),
  linuxArm('linux', 'arm', 'armv7-unknown-linux-gnueabihf'),
  linuxArm64('linux', 'arm64', 'aarch64-unknown-linux-gnu'),
  linuxRiscv64('linux', 'riscv64', 'riscv64gc-unknown-linux-gnu'),
  linuxX64('linux', 'x64', 'x86_64-unknown-linux-gnu'),
  macosArm64('macos', 'arm64', 'aarch64-apple-darwin'),
  macosX64('macos', 'x64', 'x86_64-apple-darwin'),
  windowsArm64('windows', 'arm64', 'aarch64-pc-windows-msvc'),
  windowsX64('windows', 'x64', 'x86_64-pc-windows-msvc');

  const Target(
    this.os,
    this.architecture,
    this.triple, {
    this.simulator = false,
  });

  final String os;
  final String architecture;

  /// Rust's name for this target.
  final String triple;
  final bool simulator;

  /// The system that this program runs on.
  static Target get host {
    final List<String> abi = Abi.current().toString().split('_');
    return Target.named(nameOf(abi.first, abi.last));
  }

  /// The target with this [label].
  static Target named(String label) => values.firstWhere(
    (Target target) => target.label == label,
    orElse: () => throw BuildFailure(
      '$label is not a supported target. These are: '
      '${values.map((Target target) => target.label).join(', ')}.',
    ),
  );

  static String nameOf(
    String os,
    String architecture, {
    bool simulator = false,
  }) => [os, if (simulator) 'simulator', architecture].join('-');

  /// The name in messages, flags and folders, such as `android-arm64`.
  String get label => nameOf(os, architecture, simulator: simulator);

  bool get isApple => os == 'ios' || os == 'macos';

  /// The oldest Android API level, iOS or macOS that a prebuilt library is for.
  int? get oldestOsVersion => const {'android': 21, 'ios': 12, 'macos': 11}[os];

  String get libraryName => switch (os) {
    'windows' => 'livelite.dll',
    'ios' || 'macos' => 'liblivelite.dylib',
    _ => 'liblivelite.so',
  };
}
