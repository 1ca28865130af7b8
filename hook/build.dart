// Gives Dart and Flutter the native library. The parts of this hook are in
// tool/native_build/, because pub accepts no other Dart file in this folder.
import 'dart:convert';
import 'dart:io';

import '../tool/native_build/build_failure.dart';
import '../tool/native_build/cargo.dart';
import '../tool/native_build/sources.dart';
import '../tool/native_build/target.dart';

Future<void> main(List<String> arguments) async {
  final Map<String, Object?> input =
      jsonDecode(
            File(
              arguments.first.substring('--config='.length),
            ).readAsStringSync(),
          )
          as Map<String, Object?>;
  final Uri packageRoot = Uri.directory(input['package_root']! as String);
  final Uri shared = Uri.directory(input['out_dir_shared']! as String);
  final Uri checkoutBuilds = packageRoot.resolve('native/target/');
  final Sources sources = Sources(packageRoot);
  final Target target = Target.host;
  try {
    final File built = await buildWithCargo(
      packageRoot: packageRoot,
      target: target,
      buildFolder: Directory.fromUri(checkoutBuilds).existsSync()
          ? checkoutBuilds
          : shared.resolve('cargo/'),
    );
    final String library = shared.resolve(target.libraryName).toFilePath();
    built.copySync('$library.new').renameSync(library);
    File(input['out_file']! as String).writeAsStringSync(
      jsonEncode({
        'timestamp': DateTime.now().toString(),
        'status': 'success',
        'dependencies': [
          for (final Uri uri in [...sources.files, ...sources.folders])
            uri.toFilePath(),
        ],
        'assets': [
          {
            'type': 'code_assets/code',
            'encoding': {
              'id': 'package:livelite/livelite',
              'file': library,
              'link_mode': {'type': 'dynamic_loading_bundle'},
            },
          },
        ],
      }),
    );
  } on BuildFailure catch (failure) {
    stderr.writeln(failure);
    exitCode = 1;
  }
}
