import '../files/helpers.dart';
import '../support/support.dart';

/// Runs a job of `size_process.dart`, and gives its lines.
///
/// [preload] names a C file beside the tests of files.
Future<List<String>> runJob(
  String job, {
  String? path,
  List<String> setup = const [],
  String? preload,
  List<String> flags = const [],
  int descriptors = 1024,
}) async {
  final child = await Child.start('sh', [
    '-c',
    'ulimit -n $descriptors && exec env "\$@"',
    'sh',
    if (preload != null) 'LD_PRELOAD=${await compileLibrary(preload, flags)}',
    ...dartCommand('test/size/size_process.dart', [
      job,
      path ?? tempPath(),
      ...setup,
    ]),
  ]);
  return child.output();
}

/// Matches a line that holds a number below [limit].
Matcher isNumberBelow(int limit) =>
    predicate<String>((line) => int.parse(line) < limit, 'below $limit');
