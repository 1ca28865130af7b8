/// The program behind `tool/demo`.
library;

import 'dart:io';

import 'package:livelite/livelite.dart';

import 'demo/import.dart';
import 'demo/query.dart';
import 'demo/script.dart';
import 'demo/text.dart';

const String _usage = '''
Usage:
  tool/demo                      Import 100,000 rows under live queries.
  tool/demo FILE "SQL"           Print a query's result. FILE is a SQLite
                                 file or a .sql script, and is never changed.
  tool/demo FILE "SQL" --watch   Print it again whenever another program
                                 changes it, until Ctrl-C.
  tool/demo --web [PORT]         Serve a messenger that runs in the browser.

Exits with 1 if the file or the query is at fault, and 2 for wrong usage.''';

/// One word, since SQL can start with `--` too.
final RegExp _option = RegExp(r'^--?[a-zA-Z][\w=-]*$');

Future<void> main(List<String> arguments) async {
  final options = arguments.where(_option.hasMatch).toSet();
  final operands = arguments.where((word) => !options.contains(word)).toList();
  if (options.contains('--help') || options.contains('-h')) {
    return stdout.writeln(_usage);
  }
  final watches = options.remove('--watch');
  if (options.isNotEmpty) return _misuse('Unknown option ${options.first}.');
  try {
    switch (operands) {
      case [] when !watches:
        await showImport();
      case [final path, final sql]:
        await (watches ? watchQuery(path, sql) : printQuery(path, sql));
      case [] || [_]:
        _misuse('Give both a FILE and a query.');
      default:
        _misuse('Too many arguments. Put the query in quotes.');
    }
  } on DatabaseException catch (error) {
    _fail(explain(error));
  } on ArgumentError catch (error) {
    _fail(explain(error));
  } on FileSystemException catch (error) {
    _fail(
      printable('${error.path}: ${error.osError?.message ?? error.message}'),
    );
  } on ScriptException catch (error) {
    _fail(error.message);
  }
}

void _fail(String message) {
  stderr.writeln('demo: $message');
  exitCode = 1;
}

void _misuse(String message) {
  _fail('$message\n\n$_usage');
  exitCode = 2;
}
