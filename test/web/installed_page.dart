/// Loads tool/packaging/page.dart, as it was built into the given folder, and reloads it.
library;

import 'dart:async';
import 'dart:convert';
import 'dart:io';

import '../support/browser.dart';
import '../support/support.dart';

const _page = """
<script>self.report = (body) => fetch('report', { method: 'POST', body });</script>
<script src="page.js"></script>""";

Future<void> main(List<String> arguments) {
  test(
    'a live query from the archive in Chromium, and its rows after a reload',
    timeout: const Duration(minutes: 2),
    () async {
      final server = await HttpServer.bind(InternetAddress.loopbackIPv4, 0);
      addTearDown(() => server.close(force: true));
      final reports = StreamController<String>();
      server.listen((request) async {
        final (path, response) = (request.uri.path, request.response);
        final file = File('${arguments.single}$path');
        final type = path == '/' ? 'text/html' : 'text/javascript';
        response.headers.set('content-type', type);
        if (path == '/report') reports.add(await utf8.decodeStream(request));
        response.add(
          file.existsSync() ? file.readAsBytesSync() : utf8.encode(_page),
        );
        await response.close();
      });
      final told = Recorder(
        reports.stream,
        patience: const Duration(minutes: 1),
      );
      final browser = await Browser.start();
      final tab = await browser.open(Uri.http('127.0.0.1:${server.port}'));
      expect(await told.next(), '[], then [{body: hello}]');
      await tab.call('Page.reload', {});
      expect(
        await told.next(),
        '[{body: hello}], then [{body: hello}, {body: hello}]',
      );
    },
  );
  return runTests([]);
}
