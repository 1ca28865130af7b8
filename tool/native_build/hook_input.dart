import 'dart:convert';
import 'dart:io';

import 'build_failure.dart';
import 'target.dart';
import 'toolchain.dart';

/// The asset type of a native library in the hook protocol.
const String codeAssetType = 'code_assets/code';

/// What Dart or Flutter asks of a build hook.
final class HookInput {
  HookInput(this._json);

  /// Reads the file that `--config` names among the hook's [arguments].
  factory HookInput.read(List<String> arguments) {
    final String path = switch (arguments) {
      ['--config', final String path, ...] => path,
      [final String first, ...] when first.startsWith('--config=') =>
        first.substring('--config='.length),
      _ => throw const BuildFailure('the hook takes --config=INPUT.json.'),
    };
    return HookInput(jsonDecode(File(path).readAsStringSync()));
  }

  final Object? _json;

  Uri get packageRoot => Uri.directory(_at(['package_root']));

  /// A folder for this package alone, shared by all of an app's targets.
  Uri get sharedFolder => Uri.directory(_at(['out_dir_shared']));

  File get outputFile => File(_at(['out_file']));

  /// False for the web, and for Flutter's runs that collect only data assets.
  bool get wantsCode => _at<List<Object?>>([
    'config',
    'build_asset_types',
  ]).contains(codeAssetType);

  bool get allowsDynamicLibrary =>
      _code<String>(['link_mode_preference']) != 'static';

  Target get target => Target.named(
    Target.nameOf(
      _code(['target_os']),
      _code(['target_architecture']),
      simulator: _code<String?>(['ios', 'target_sdk']) == 'iphonesimulator',
    ),
  );

  /// The oldest Android API level, iOS or macOS that the app runs on.
  int? get osVersion => switch (target.os) {
    'android' => _code<int>(['android', 'target_ndk_api']),
    'ios' || 'macos' => _code<int>([target.os, 'target_version']),
    _ => null,
  };

  CCompiler? get compiler => _code<Object?>(['c_compiler']) == null
      ? null
      : (cc: _code(['c_compiler', 'cc']), ar: _code(['c_compiler', 'ar']));

  /// Whether the app's pubspec turns prebuilt libraries down.
  bool get buildFromSource =>
      _at<bool?>([
        'user_defines',
        'workspace_pubspec',
        'defines',
        'build_from_source',
      ]) ??
      false;

  T _code<T>(List<String> path) =>
      _at(['config', 'extensions', 'code_assets', ...path]);

  T _at<T>(List<String> path) {
    Object? value = _json;
    for (final String key in path) {
      value = value is Map<String, Object?> ? value[key] : null;
    }
    if (value is T) return value;
    throw BuildFailure(
      "${path.join('.')} in the hook's input is ${jsonEncode(value)}, not a $T.",
    );
  }
}
