/// Declares the tests of the page's program as tests of this one.
library;

import 'dart:io';

import '../../support/support.dart';
import '../compile.dart' show nativeSuites;
import 'site.dart';

/// What the page may take beyond a test's own limit, for tear-downs or a new start.
const Duration _grace = Duration(seconds: 40);

/// The page that runs them, or null if the last did not end well. Its engine
/// may be stuck in a query, or its own thread blocked.
Page? _page;
Page? _lastPage;

Future<Page> _freshPage() async {
  await _lastPage?.close();
  final page = await forAllTests(() async => (await Site.start()).open());
  return _lastPage = page;
}

/// Slow tests, mostly of the engine, by the one compiler that has them when both run.
const Map<String, String> _shares = {
  'api/migration_keys: one new orphan': 'wasm',
  'lifetime/wal: stays bounded': 'wasm',
  'live/narrowing: matches as SQLite does': 'wasm',
  'writes/batch_equivalence': 'wasm',
  'files/export': 'js',
  'files/key_formats': 'js',
  'live/query_shapes': 'js',
  'writes/group_commit': 'js',
};

String? _reasonToLeave(String name, String compiler) =>
    Platform.environment['LIVELITE_WEB_COMPILERS'] == '2' &&
        _shares.entries.any(
          (it) => name.startsWith(it.key) && it.value != compiler,
        )
    ? 'it is slow, and the other compiler runs it'
    : null;

/// Declares them all.
Future<void> declareSharedSuite(String compiler) async {
  final tests = await (_page = await _freshPage()).perform(['tests']);
  for (final (index, it) in (tests! as List).indexed) {
    final [name as String, skip as String?, limit as int] = it as List;
    test(
      name,
      skip: skip ?? _reasonToLeave(name, compiler),
      timeout: Duration(milliseconds: limit) + _grace,
      () async {
        final page = _page ?? await _freshPage();
        _page = null;
        final outcome = await page.perform(['test', index]) as Map;
        if (outcome['failed'] == true) failQuietly();
        _page = page;
        if (outcome['skip'] case final String reason) skipTest(reason);
      },
    );
  }
  nativeSuites.forEach((name, reason) => test(name, () {}, skip: reason));
}
