// Gives Dart and Flutter the native library. The parts of this hook are in
// tool/native_build/, because pub accepts no other Dart file in this folder.
import 'dart:convert';
import 'dart:io';

import '../tool/native_build/build_failure.dart';
import '../tool/native_build/hook.dart';
import '../tool/native_build/hook_input.dart';
import '../tool/native_build/programs.dart';

Future<void> main(List<String> arguments) => reportingFailure(() async {
  final HookInput input = HookInput.read(arguments);
  final Object output = await runHook(input, Programs(Platform.environment));
  input.outputFile.writeAsStringSync(jsonEncode(output));
});
