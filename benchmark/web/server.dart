/// Serves the page of `tool/bench_web` to a headless Chromium, and prints its report.
///
/// Arguments: the built folder, and a peer's folder if there is one.
library;

import 'dart:convert';
import 'dart:io';

const String _page = '''
<script>self.plainArray = (list) => Array.from(list, (it) => (Array.isArray(it) ? [...it] : it));</script>
<script src="page.js"></script>''';

Future<void> main(List<String> folders) async {
  final HttpServer server = await HttpServer.bind(
    InternetAddress.loopbackIPv4,
    0,
  );
  final Directory profile = Directory.systemTemp.createTempSync(
    'livelite_bench_',
  );
  final Process browser = await Process.start('chromium', [
    ...'--headless --disable-gpu --disable-quic --no-first-run --disable-sync'
        .split(' '),
    ...'--disable-background-networking --disable-component-update'.split(' '),
    // It refuses to start as root otherwise.
    if ('${Process.runSync('id', ['-u']).stdout}'.trim() == '0') '--no-sandbox',
    '--remote-debugging-port=0',
    '--user-data-dir=${profile.path}',
    'http://127.0.0.1:${server.port}/${folders.length > 1 ? '?peer' : ''}',
  ]);
  final Future<void> ended = (
    browser.stdout.drain<void>(),
    browser.stderr.drain<void>(),
  ).wait;
  await for (final HttpRequest request in server) {
    if (request.uri.path != '/report') {
      await _serve(request, folders);
      continue;
    }
    final String report = await utf8.decodeStream(request);
    stdout.writeln(report);
    exitCode = report.startsWith('Failed') ? 1 : 0;
    await server.close(force: true);
  }
  browser.kill();
  await ended;
  profile.deleteSync(recursive: true);
}

Future<void> _serve(HttpRequest request, List<String> folders) {
  final HttpRequest(uri: Uri(:String path), :HttpResponse response) = request;
  final File file = File(
    path.startsWith('/peer/')
        ? '${folders.last}${path.substring(5)}'
        : '${folders.first}$path',
  );
  final String type = switch (path.split('.').last) {
    'wasm' => 'application/wasm',
    'js' || 'mjs' => 'text/javascript; charset=utf-8',
    _ => 'text/html',
  };
  response.headers.set(HttpHeaders.contentTypeHeader, type);
  if (path == '/') {
    response.write(_page);
  } else if (file.existsSync()) {
    response.add(file.readAsBytesSync());
  } else {
    response.statusCode = HttpStatus.notFound;
  }
  return response.close();
}
