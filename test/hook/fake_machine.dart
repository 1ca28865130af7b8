/// A package and a PATH of stand-in tools, to run the hook against.
library;

import 'dart:convert';
import 'dart:io';

import '../../tool/native_build/build_failure.dart';
import '../../tool/native_build/hook.dart';
import '../../tool/native_build/hook_input.dart';
import '../../tool/native_build/programs.dart';
import '../../tool/native_build/target.dart';
import '../support/expect.dart';
import '../support/files.dart';

final withoutShell = Platform.isWindows
    ? 'its stand-in tools are shell scripts'
    : null;

Throws failsSaying(Pattern text) => throwsSaying<BuildFailure>(text);

/// Records how it was run, and leaves a "library" that holds its target's name.
const _cargo = r'''
printf '%s\n' "$@" > "$HOME/arguments"
/usr/bin/env > "$HOME/environment"
for argument; do
  case $argument in
    --target=*) triple=${argument#*=} ;;
    --target-dir=*) folder=${argument#*=} ;;
  esac
done
/bin/mkdir -p "$folder/$triple/release"
for name in liblivelite.so liblivelite.dylib livelite.dll; do
  printf %s "$triple" > "$folder/$triple/release/$name"
done
''';

final class FakeMachine {
  FakeMachine() {
    for (final source in [
      'Cargo.toml',
      'Cargo.lock',
      'src/lib.rs',
      'sqlite-sys/build.rs',
    ]) {
      write('package/native/$source', 'a line\n');
    }
    for (final target in Target.values) {
      write('rust/lib/rustlib/${target.triple}/lib/libstd.rlib', '');
    }
    install('bin/cargo', _cargo);
    install('bin/rustc', r'echo "$HOME/rust"');
    install('bin/cc', '');
    install('bin/xcrun', '');
  }

  final home = Directory('${tempFolder().path}/a home').path;
  late final variables = {'HOME': home, 'PATH': '$home/bin'};

  Uri get packageRoot => Uri.directory('$home/package');

  File write(String path, String text) => File('$home/$path')
    ..createSync(recursive: true)
    ..writeAsStringSync(text);

  void install(String path, String script) =>
      Process.runSync('chmod', ['+x', write(path, '#!/bin/sh\n$script').path]);

  void remove(String path) => File('$home/$path').deleteSync(recursive: true);

  /// The hook's input, with [code] as its request for code assets.
  Map<String, Object?> input(Map? code, {Map? defines}) => {
    'package_name': 'livelite',
    'package_root': '$home/package/',
    'out_dir_shared': '$home/shared/',
    'out_file': '$home/output.json',
    'user_defines': {
      if (defines != null)
        'workspace_pubspec': {
          'base_path': '$home/pubspec.yaml',
          'defines': defines,
        },
    },
    'config': {
      'build_asset_types': [
        code == null ? 'data_assets/data' : 'code_assets/code',
      ],
      'linking_enabled': false,
      if (code != null) 'extensions': {'code_assets': code},
    },
  };

  Future<Map> run(Map? code, {Map? defines}) => runHook(
    HookInput(jsonDecode(jsonEncode(input(code, defines: defines)))),
    Programs(variables),
  );

  /// The library that the hook provides for [code].
  Future<File> library(Map code, {Map? defines}) async => File(
    (await run(code, defines: defines))['assets'].single['encoding']['file']
        as String,
  );

  bool get cargoRan => File('$home/arguments').existsSync();

  List<String> get cargoArguments => File('$home/arguments').readAsLinesSync();

  Map<String, String> get cargoVariables => {
    for (final line in File('$home/environment').readAsLinesSync())
      line.split('=').first: line.substring(line.indexOf('=') + 1),
  };

  List get rustFlags {
    final config = cargoArguments.singleWhere((a) => a.contains('.rustflags='));
    return jsonDecode(config.substring(config.indexOf('['))) as List;
  }
}

/// A request for code assets, as Flutter words it.
Map request(String os, String architecture, [Map more = const {}]) => {
  'target_os': os,
  'target_architecture': architecture,
  'link_mode_preference': 'dynamic',
  ...more,
};

Map compiler(String folder) => {
  'c_compiler': {
    'cc': '$folder/clang',
    'ar': '$folder/llvm-ar',
    'ld': '$folder/ld.lld',
  },
};

Map android(String architecture, {int api = 24, String? ndk = '/ndk/bin'}) =>
    request('android', architecture, {
      'android': {'target_ndk_api': api},
      if (ndk != null) ...compiler(ndk),
    });

Map ios(String architecture, String sdk) => request('ios', architecture, {
  'ios': {'target_sdk': sdk, 'target_version': 13},
  ...compiler('/Xcode.app/bin'),
});

Map macos(String architecture) => request('macos', architecture, {
  'macos': {'target_version': 13},
});
