/// `dart serve.dart FOLDER PORT` serves the built page on loopback.
///
/// Any server of static files would do, since livelite needs no special headers.
library;

import 'dart:io';

const Map<String, String> _types = {
  'html': 'text/html; charset=utf-8',
  'css': 'text/css; charset=utf-8',
  'js': 'text/javascript; charset=utf-8',
  'wasm': 'application/wasm',
};

Future<void> main(List<String> arguments) async {
  final [path, port] = arguments;
  final folder = Directory(path).absolute;
  // Requests are looked up here, so none can name a file outside the folder.
  final files = {
    for (final file in folder.listSync(recursive: true, followLinks: false))
      if (file is File)
        file.uri.path.substring(folder.uri.path.length - 1): file,
  };
  final HttpServer server;
  try {
    server = await HttpServer.bind(
      InternetAddress.loopbackIPv4,
      int.parse(port),
    );
  } on SocketException catch (error) {
    stderr.writeln(
      'demo: Cannot use port $port: ${error.osError?.message}. '
      'Name another with `tool/demo --web PORT`.',
    );
    exit(1);
  }
  stdout.writeln(
    'Open http://127.0.0.1:${server.port}/ in two tabs. Ctrl-C stops the server.',
  );
  await for (final request in server) {
    final path = request.uri.path;
    // It fails if the tab closes first.
    _answer(
      request.response,
      files[path == '/' ? '/index.html' : path],
    ).ignore();
  }
}

Future<void> _answer(HttpResponse response, File? file) async {
  final type = _types[file?.path.split('.').last];
  if (file == null || type == null || !file.existsSync()) {
    return await (response..statusCode = HttpStatus.notFound).close();
  }
  response.headers
    ..set(HttpHeaders.contentTypeHeader, type)
    ..set(HttpHeaders.cacheControlHeader, 'no-cache');
  await file.openRead().pipe(response);
}
