// Runs a command against a pub registry on loopback that holds no package.
import 'dart:io';

Future<void> main(List<String> command) async {
  final HttpServer registry = await HttpServer.bind(
    InternetAddress.loopbackIPv4,
    0,
  );
  registry.listen((HttpRequest request) async {
    request.response.statusCode = HttpStatus.notFound;
    await request.response.close();
  });
  final Process process = await Process.start(
    command.first,
    command.sublist(1),
    environment: {'PUB_HOSTED_URL': 'http://127.0.0.1:${registry.port}'},
    mode: ProcessStartMode.inheritStdio,
  );
  exitCode = await process.exitCode;
  await registry.close(force: true);
}
