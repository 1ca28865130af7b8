import 'dart:io';

import 'build_failure.dart';
import 'programs.dart';

/// Rust's name for the browser's WebAssembly.
const String webTriple = 'wasm32-unknown-unknown';

/// What the module is called, beside the worker's scripts.
const String webModuleName = 'livelite.wasm';

/// Builds the engine for browsers, and returns the module.
Future<File> buildWebModule(Uri packageRoot, Uri buildFolder) async {
  final WebToolchain toolchain = WebToolchain(packageRoot, buildFolder);
  await toolchain.cargo('rustc', [
    '--crate-type=cdylib',
    '--',
    '-Clink-arg=${toolchain._cLibrary.archive}',
    // As natively. SQLite's deepest allowed SQL needs a few megabytes.
    '-Clink-arg=-zstack-size=${8 << 20}',
    '-Cstrip=symbols',
    // Else each call's target is padded to five bytes.
    '-Clink-arg=--compress-relocations',
  ]);
  return File.fromUri(buildFolder.resolve('$webTriple/web/$webModuleName'));
}

/// Rust for WebAssembly, clang and wasi's C library. It names any that is missing.
final class WebToolchain {
  WebToolchain(this._packageRoot, this._buildFolder);

  final Uri _packageRoot;
  final Uri _buildFolder;

  /// `LIVELITE_WEB_RUST` may name the bin folder of a Rust that is just for this.
  final Programs _programs = Programs({
    ...Platform.environment,
    if (Platform.environment['LIVELITE_WEB_RUST'] case final String folder)
      'PATH': '$folder:${Platform.environment['PATH']}',
  });

  /// Runs a [command] of cargo's on the core.
  Future<void> cargo(String command, List<String> arguments) async {
    final String variable = webTriple.replaceAll('-', '_');
    final (String clang, String archiver) = _llvm;
    final List<String> flags = [
      '-Ctarget-feature=+simd128',
      // Panic messages name source files, and should not describe this machine.
      if (_programs.cargoHome case final String home)
        '--remap-path-prefix=$home=cargo',
      '--remap-path-prefix=$_rustSysroot=rust',
      '--remap-path-prefix=${_buildFolder.toFilePath()}=target/',
    ];
    final Map<String, String> environment = {
      ..._programs.environment,
      'CARGO_ENCODED_RUSTFLAGS': flags.join('\x1f'),
      'CC_$variable': clang,
      'AR_$variable': archiver,
      'CFLAGS_$variable': '-isystem ${_cLibrary.headers}',
    };
    final Process process = await Process.start(
      _programs.find('cargo')!,
      [
        command,
        ...[
          '--profile=web',
          '--locked',
          '--quiet',
          '--package=livelite',
          '--lib',
        ],
        '--target=$webTriple',
        '--target-dir=${_buildFolder.toFilePath()}',
        ...arguments,
      ],
      workingDirectory: _packageRoot.resolve('native/').toFilePath(),
      environment: environment,
      includeParentEnvironment: false,
      mode: ProcessStartMode.inheritStdio,
    );
    if (await process.exitCode != 0) {
      throw BuildFailure('cargo $command failed for the web.');
    }
  }

  String get _rustSysroot {
    final String? sysroot = _programs.ask('rustc', ['--print=sysroot']);
    if (sysroot == null || _programs.find('cargo') == null) {
      _lack('Rust', 'curl --proto =https -sSf https://sh.rustup.rs | sh');
    }
    if (!Directory('$sysroot/lib/rustlib/$webTriple').existsSync()) {
      _lack("Rust's standard library for it", 'rustup target add $webTriple');
    }
    return sysroot;
  }

  /// A pair of one version. Apple's clang has no `llvm-ar`, and cannot build for the web.
  (String, String) get _llvm {
    for (final String suffix in [for (int n = 30; n >= 16; n--) '-$n', '']) {
      if (_programs.find('llvm-ar$suffix') case final String archiver) {
        final String clang = archiver.replaceFirst(
          RegExp(r'llvm-ar(?=[^/\\]*$)'),
          'clang',
        );
        if (File(clang).existsSync()) return (clang, archiver);
      }
    }
    _lack('clang and llvm-ar on PATH', _installC);
  }

  ({String headers, String archive}) get _cLibrary {
    for (final String sysroot in [
      ?_programs.variable('WASI_SYSROOT'),
      '/usr',
      '/opt/homebrew/share/wasi-sysroot',
      '/usr/local/share/wasi-sysroot',
    ]) {
      for (final String target in ['wasm32-wasi', 'wasm32-wasip1']) {
        final String archive = '$sysroot/lib/$target/libc.a';
        if (!File(archive).existsSync()) continue;
        return (headers: '$sysroot/include/$target', archive: archive);
      }
    }
    _lack("wasi's C library, or its folder in WASI_SYSROOT", _installC);
  }

  static final String _installC = Platform.isMacOS
      ? 'brew install llvm wasi-libc'
      : 'sudo apt-get install clang-19 llvm-19 wasi-libc';

  Never _lack(String what, String command) =>
      throw BuildFailure.missing('the web', what, command);
}
