import 'dart:convert';
import 'dart:io';

import '../../example/messenger/server.dart';
import '../support/browser.dart';
import '../support/support.dart';

const _total = 6000;
const _markup = '<img src=x onerror="alert(1)"> [zebra] \'); -- & 数据';

String _find(String selector) => 'document.querySelector("$selector")';
String _text(String selector) => '${_find(selector)}?.textContent';
String _count(String selector) =>
    'document.querySelectorAll("$selector").length';

extension on Tab {
  /// Waits for [condition], unless the page shows an error first.
  Future<void> shows(String condition) async {
    await until('($condition) || ${_text('#cause')}');
    expect(await evaluate(_text('#cause')), '');
  }

  Future<void> type(String box, String text) async {
    await evaluate('${_find(box)}.focus()');
    await call('Input.insertText', {'text': text});
  }
}

Future<int> _status(Uri page, String path) async {
  // A client would tidy the path.
  final socket = await Socket.connect(page.host, page.port);
  socket.write('GET $path HTTP/1.0\r\n\r\n');
  final status = int.parse((await utf8.decodeStream(socket)).split(' ')[1]);
  socket.destroy();
  return status;
}

void main() {
  test(
    'fills through a reload and a closed tab, and its tabs follow each other',
    skip: chromium == null
        ? 'Chromium is not installed'
        : Platform.environment['LIVELITE_WEB_MODULE'] == null
        ? 'LIVELITE_WEB_MODULE names no module'
        : null,
    timeout: const Duration(minutes: 3),
    () async {
      final server = await Child.start(projectPath('tool/demo'), [
        '--web',
        '0',
      ]);
      final browser = await Browser.start();
      final site = Uri.parse((await server.lines.next()).split(' ')[1]);
      expect(site.host, '127.0.0.1');
      expect(await _status(site, '/style.css'), 200);
      expect(
        await _status(site, '/../../example/messenger/web/style.css'),
        404,
      );

      // The first tab runs the engine. Each step comes while the history fills.
      final page = site.resolve('?messages=$_total#1');
      final filled = '${_find('#progress')}.value';
      final leader = await browser.open(page);
      await leader.shows('$filled > 0');
      final [first, second] = await Future.wait([
        browser.open(page),
        browser.open(page),
      ]);
      await first.shows('$filled > 0');
      await leader.call('Page.close', {});
      await first.reload();
      final inChat = [
        for (var id = 1; id <= _total; id++)
          if (chatOf(id) == 1) id,
      ].length;
      for (final tab in [first, second]) {
        await tab.shows(
          "$filled == 1 && ${_text('#count')}.replace(/\\D/g, '') == $inChat",
        );
      }

      await first.type('#draft', _markup);
      await first.evaluate('${_find('#composer button')}.click()');
      final isLast =
          '${_text('#messages li:last-child p')} == ${jsonEncode(_markup)}';
      await second.shows(isLast);
      await second.shows(
        '${_text('#inbox .preview')}.endsWith(${jsonEncode(_markup)})',
      );

      await second.type('#search', 'ZEB');
      await second.shows("${_text('#results mark')} == 'zebra'");
      expect(await second.evaluate(_text('.match')), _markup);
      expect(await second.evaluate('document.images.length'), 0);

      await second.reload();
      await second.shows(isLast);
      expect(await second.evaluate(_count('#messages li')), 50);
      // Only a tab in front gets scroll events.
      await second.call('Page.bringToFront', {});
      await second.evaluate('${_find('#scroller')}.scrollTop = -1e6');
      await second.shows('${_count('#messages li')} == 100');
    },
  );
}
