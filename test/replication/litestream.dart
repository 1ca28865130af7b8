/// Litestream and an S3 server, on loopback, set up as `doc/replication.md` says.
library;

import 'dart:convert';
import 'dart:io';

import '../support/support.dart';

final String? _litestream = Platform.environment['LIVELITE_LITESTREAM'];
final String? _rclone = Platform.environment['LIVELITE_RCLONE'];

/// A reason to skip the tests of replication, or null.
final String? withoutLitestream = _litestream == null || _rclone == null
    ? 'LIVELITE_LITESTREAM or LIVELITE_RCLONE is not set'
    : null;

/// The page's blocks of [language], joined.
String recipes(String language) =>
    RegExp('^```$language\n(.*?)^```', multiLine: true, dotAll: true)
        .allMatches(File(projectPath('doc/replication.md')).readAsStringSync())
        .map((block) => block[1])
        .join();

/// One database's replication, all of it inside [folder].
final class Litestream {
  Litestream._(this.folder);

  /// Removed when the test ends.
  final String folder;

  late final String _endpoint;

  /// The database that is replicated.
  String get path => '$folder/app.db';

  String get _socket => '$folder/control';

  /// Starts an S3 server with an empty bucket, and writes the configuration.
  static Future<Litestream> withBucket() async {
    final it = Litestream._(tempFolder().resolveSymbolicLinksSync());
    Directory('${it.folder}/s3/backups').createSync(recursive: true);
    final server = await it._start(_rclone!, [
      ...['serve', 's3', '${it.folder}/s3', '--addr', '127.0.0.1:0'],
      ...['--auth-key', 'dummy,dummy-secret', '--config', ''],
    ]);
    final address = RegExp(r'http://127\.0\.0\.1:\d+');
    it._endpoint = address.stringMatch(await server.says(address))!;
    File('${it.folder}/litestream.yml').writeAsStringSync(
      '${recipes('yaml')}socket: ${jsonEncode({'enabled': true, 'path': it._socket})}\n',
    );
    return it;
  }

  /// Starts one of Litestream's commands with the configuration.
  Future<Child> command(String name, [List<String> arguments = const []]) =>
      _start(_litestream!, [
        name,
        '-config',
        '$folder/litestream.yml',
        ...arguments,
      ]);

  /// Starts to replicate, and waits for the first upload.
  Future<Child> replicate() async {
    final child = await command('replicate');
    // Not by `upload`: if that comes first, Litestream drops its snapshot as it ends.
    await child.says('replica sync');
    return child;
  }

  /// Waits until all commits so far are in the bucket.
  Future<void> upload() async => (await _start(_litestream!, [
    'sync',
    '-wait',
    '-socket',
    _socket,
    path,
  ])).output();

  /// The path of a new copy, called [name], of what is in the bucket.
  Future<String> restore(String name) async {
    await (await command('restore', ['-o', '$folder/$name', path])).output();
    return '$folder/$name';
  }

  /// None of this machine's credentials, proxies or settings reach the program.
  Future<Child> _start(String program, List<String> arguments) =>
      Child.start('env', [
        '-i',
        'HOME=$folder',
        'AWS_EC2_METADATA_DISABLED=true',
        if (program == _litestream) ...[
          'DATABASE=$path',
          'S3_ENDPOINT=$_endpoint',
          'S3_KEY=dummy',
          'S3_SECRET=dummy-secret',
        ],
        ...['/bin/sh', '-c', r'exec "$@" 2>&1', 'sh', program, ...arguments],
      ]);
}

/// Waits for what a program logs.
extension Logging on Child {
  /// The next line that holds [text].
  Future<String> says(Pattern text) async {
    while (true) {
      final line = await lines.next();
      if (line.contains(text)) return line;
    }
  }
}
