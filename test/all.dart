/// Runs the Dart tests: `dart run test/all.dart [part of a test's name]...`
library;

import 'dart:io';

import 'api/diagnostics_test.dart' as diagnostics;
import 'api/double_quotes_test.dart' as double_quotes;
import 'api/errors_test.dart' as errors;
import 'api/execute_batch_test.dart' as execute_batch;
import 'api/execute_script_test.dart' as execute_script;
import 'api/execute_test.dart' as execute;
import 'api/foreign_keys_off_test.dart' as foreign_keys_off;
import 'api/full_text_errors_test.dart' as full_text_errors;
import 'api/in_list_test.dart' as in_list;
import 'api/integrity_check_test.dart' as integrity_check;
import 'api/manual_calls_test.dart' as manual_calls;
import 'api/migration_keys_test.dart' as migration_keys;
import 'api/migrations_test.dart' as migrations;
import 'api/mocks_test.dart' as mocks;
import 'api/numbered_parameters_test.dart' as numbered_parameters;
import 'api/open_test.dart' as open;
import 'api/outside_migrations_test.dart' as outside_migrations;
import 'api/outside_transaction_test.dart' as outside_transaction;
import 'api/parameters_test.dart' as parameters;
import 'api/read_transaction_test.dart' as read_transaction;
import 'api/recovery_sql_test.dart' as recovery_sql;
import 'api/select_bytes_test.dart' as select_bytes;
import 'api/select_chunks_test.dart' as select_chunks;
import 'api/select_mapped_test.dart' as select_mapped;
import 'api/select_segments_test.dart' as select_segments;
import 'api/select_test.dart' as select;
import 'api/sql_options_test.dart' as sql_options;
import 'api/statements_test.dart' as statements;
import 'api/traces_test.dart' as traces;
import 'api/transaction_failure_test.dart' as transaction_failure;
import 'api/transaction_test.dart' as transaction;
import 'api/typed_row_test.dart' as typed_row;
import 'api/values_test.dart' as values;
import 'bridge/secrets_test.dart' as secrets;
import 'differential/differential_test.dart' as differential;
import 'examples/demo_test.dart' as demo;
import 'examples/demo_text_test.dart' as demo_text;
import 'examples/manual_pages_test.dart' as manual_pages;
import 'examples/manual_test.dart' as manual;
import 'examples/messenger_test.dart' as messenger;
import 'examples/messenger_web_test.dart' as messenger_web;
import 'faults/dropped_handle_test.dart' as dropped_handle;
import 'faults/kills_test.dart' as kills;
import 'faults/limits_test.dart' as limits;
import 'files/at_rest_test.dart' as at_rest;
import 'files/backup_test.dart' as backup;
import 'files/blobs_test.dart' as blobs;
import 'files/build_options_test.dart' as build_options;
import 'files/connections_agree_test.dart' as connections_agree;
import 'files/copies_test.dart' as copies;
import 'files/delete_test.dart' as delete;
import 'files/encryption_test.dart' as encryption;
import 'files/export_test.dart' as exports;
import 'files/extension_hooks_test.dart' as extension_hooks;
import 'files/extensions_test.dart' as extensions;
import 'files/foreign_files_test.dart' as foreign_files;
import 'files/format_test.dart' as format;
import 'files/handles_test.dart' as handles;
import 'files/key_formats_test.dart' as key_formats;
import 'files/odd_files_test.dart' as odd_files;
import 'files/page_cache_test.dart' as page_cache;
import 'files/read_only_test.dart' as read_only;
import 'files/rekey_test.dart' as rekey;
import 'files/released_files_test.dart' as released_files;
import 'files/restore_checks_test.dart' as restore_checks;
import 'files/restore_test.dart' as restore;
import 'files/seed_test.dart' as seed;
import 'files/setup_test.dart' as setup;
import 'files/transfer_faults_test.dart' as transfer_faults;
import 'files/unusable_tables_test.dart' as unusable_tables;
import 'hook/failures_test.dart' as hook_failures;
import 'hook/library_checks_test.dart' as hook_library_checks;
import 'hook/prebuilt_test.dart' as hook_prebuilt;
import 'hook/protocol_test.dart' as hook_protocol;
import 'hook/targets_test.dart' as hook_targets;
import 'lifetime/close_test.dart' as close;
import 'lifetime/idle_transaction_test.dart' as idle_transaction;
import 'lifetime/isolates_test.dart' as isolates;
import 'lifetime/limited_test.dart' as limited;
import 'lifetime/processes_test.dart' as processes;
import 'lifetime/states_test.dart' as states;
import 'lifetime/wal_test.dart' as wal;
import 'live/changes_test.dart' as changes;
import 'live/chinook_test.dart' as chinook;
import 'live/clock_test.dart' as clock;
import 'live/explain_stream_test.dart' as explain_stream;
import 'live/external_changes_test.dart' as external_changes;
import 'live/narrowing_test.dart' as narrowing;
import 'live/patched_results_test.dart' as patched_results;
import 'live/patching_test.dart' as patching;
import 'live/query_shapes_test.dart' as query_shapes;
import 'live/schema_changes_test.dart' as schema_changes;
import 'live/settled_test.dart' as settled;
import 'live/stream_diffs_test.dart' as stream_diffs;
import 'live/stream_mapped_test.dart' as stream_mapped;
import 'live/stream_test.dart' as stream;
import 'live/watch_joining_test.dart' as watch_joining;
import 'live/watch_test.dart' as watch;
import 'live/write_kinds_test.dart' as write_kinds;
import 'oracle/oracle_test.dart' as oracle;
import 'replication/replication_test.dart' as replication;
import 'runner/runner_test.dart' as runner;
import 'session/dialects_test.dart' as dialects;
import 'session/drift_functions_test.dart' as drift_functions;
import 'session/locale_test.dart' as session_locale;
import 'session/random_sql_test.dart' as random_sql;
import 'session/session_test.dart' as session;
import 'size/large_writes_test.dart' as large_writes;
import 'size/many_streams_test.dart' as many_streams;
import 'size/resources_test.dart' as resources;
import 'size/spilling_test.dart' as spilling;
import 'size/transfers_test.dart' as transfers;
import 'size/wal_growth_test.dart' as wal_growth;
import 'support/expect.dart';
import 'support/files.dart';
import 'support/matchers.dart';
import 'support/runner.dart';
import 'text/collation_test.dart' as collation;
import 'text/fold_test.dart' as fold;
import 'text/icu_test.dart' as icu;
import 'text/locale_test.dart' as locale;
import 'text/regexp_test.dart' as regexp;
import 'text/search_test.dart' as search;
import 'text/spelling_test.dart' as spelling;
import 'writes/batch_equivalence_test.dart' as batch_equivalence;
import 'writes/batch_undo_test.dart' as batch_undo;
import 'writes/group_commit_test.dart' as group_commit;
import 'writes/order_test.dart' as order;

/// Each test file, by its path under `test/` less `_test.dart`.
const Map<String, void Function()> _suites = {
  'replication/replication': replication.main,
  'runner/runner': runner.main,
  'api/diagnostics': diagnostics.main,
  'api/double_quotes': double_quotes.main,
  'api/errors': errors.main,
  'api/execute': execute.main,
  'api/execute_batch': execute_batch.main,
  'api/execute_script': execute_script.main,
  'api/foreign_keys_off': foreign_keys_off.main,
  'api/full_text_errors': full_text_errors.main,
  'api/in_list': in_list.main,
  'api/integrity_check': integrity_check.main,
  'api/manual_calls': manual_calls.main,
  'api/mocks': mocks.main,
  'api/migration_keys': migration_keys.main,
  'api/migrations': migrations.main,
  'api/outside_migrations': outside_migrations.main,
  'api/sql_options': sql_options.main,
  'api/numbered_parameters': numbered_parameters.main,
  'api/open': open.main,
  'api/outside_transaction': outside_transaction.main,
  'api/parameters': parameters.main,
  'api/read_transaction': read_transaction.main,
  'api/recovery_sql': recovery_sql.main,
  'api/select': select.main,
  'api/select_bytes': select_bytes.main,
  'api/select_chunks': select_chunks.main,
  'api/select_mapped': select_mapped.main,
  'api/select_segments': select_segments.main,
  'api/statements': statements.main,
  'api/traces': traces.main,
  'api/transaction': transaction.main,
  'api/transaction_failure': transaction_failure.main,
  'api/typed_row': typed_row.main,
  'api/values': values.main,
  'bridge/secrets': secrets.main,
  'writes/batch_equivalence': batch_equivalence.main,
  'writes/batch_undo': batch_undo.main,
  'writes/group_commit': group_commit.main,
  'writes/order': order.main,
  'session/session': session.main,
  'session/dialects': dialects.main,
  'session/locale': session_locale.main,
  'session/drift_functions': drift_functions.main,
  'session/random_sql': random_sql.main,
  'size/large_writes': large_writes.main,
  'differential/differential': differential.main,
  'size/many_streams': many_streams.main,
  'size/resources': resources.main,
  'size/spilling': spilling.main,
  'size/transfers': transfers.main,
  'size/wal_growth': wal_growth.main,
  'live/changes': changes.main,
  'live/chinook': chinook.main,
  'live/clock': clock.main,
  'live/explain_stream': explain_stream.main,
  'live/external_changes': external_changes.main,
  'live/narrowing': narrowing.main,
  'live/patched_results': patched_results.main,
  'live/patching': patching.main,
  'live/query_shapes': query_shapes.main,
  'live/schema_changes': schema_changes.main,
  'live/settled': settled.main,
  'live/stream': stream.main,
  'live/stream_diffs': stream_diffs.main,
  'live/stream_mapped': stream_mapped.main,
  'live/watch': watch.main,
  'live/watch_joining': watch_joining.main,
  'live/write_kinds': write_kinds.main,
  'lifetime/close': close.main,
  'lifetime/idle_transaction': idle_transaction.main,
  'lifetime/isolates': isolates.main,
  'lifetime/limited': limited.main,
  'lifetime/processes': processes.main,
  'lifetime/states': states.main,
  'lifetime/wal': wal.main,
  'text/collation': collation.main,
  'text/fold': fold.main,
  'text/icu': icu.main,
  'text/locale': locale.main,
  'text/regexp': regexp.main,
  'text/search': search.main,
  'text/spelling': spelling.main,
  'oracle/oracle': oracle.main,
  'examples/demo': demo.main,
  'examples/demo_text': demo_text.main,
  'examples/messenger_web': messenger_web.main,
  'examples/manual': manual.main,
  'examples/manual_pages': manual_pages.main,
  'examples/messenger': messenger.main,
  'files/at_rest': at_rest.main,
  'files/backup': backup.main,
  'files/copies': copies.main,
  'files/export': exports.main,
  'files/released_files': released_files.main,
  'files/restore_checks': restore_checks.main,
  'files/restore': restore.main,
  'files/seed': seed.main,
  'files/blobs': blobs.main,
  'files/transfer_faults': transfer_faults.main,
  'files/delete': delete.main,
  'files/encryption': encryption.main,
  'files/extension_hooks': extension_hooks.main,
  'files/extensions': extensions.main,
  'files/foreign_files': foreign_files.main,
  'files/format': format.main,
  'files/key_formats': key_formats.main,
  'files/handles': handles.main,
  'files/page_cache': page_cache.main,
  'files/read_only': read_only.main,
  'files/rekey': rekey.main,
  'files/setup': setup.main,
  'files/unusable_tables': unusable_tables.main,
  'files/build_options': build_options.main,
  'files/connections_agree': connections_agree.main,
  'files/odd_files': odd_files.main,
  'faults/dropped_handle': dropped_handle.main,
  'faults/kills': kills.main,
  'faults/limits': limits.main,
  'hook/failures': hook_failures.main,
  'hook/library_checks': hook_library_checks.main,
  'hook/prebuilt': hook_prebuilt.main,
  'hook/protocol': hook_protocol.main,
  'hook/targets': hook_targets.main,
};

Future<void> main(List<String> filters) {
  test('all.dart lists every test file', () {
    const suffix = '_test.dart';
    final root = projectRoot.resolve('test/');
    final unlisted = Directory.fromUri(root)
        .listSync(recursive: true)
        .map((file) => file.uri.path.substring(root.path.length))
        .where((path) => path.endsWith(suffix) && !path.startsWith('web/'))
        .where((path) => !_suites.containsKey(path.replaceFirst(suffix, '')));
    expect(unlisted, isEmpty);
  });
  _suites.forEach(group);
  return runTests(filters);
}
