import 'dart:convert';
import 'dart:io';

import '../../support/support.dart';
import '../driver/app.dart';

void main() {
  tabTest(
    'an exported file opens natively, and the reverse',
    // The first `dart run` builds the native library.
    timeout: const Duration(minutes: 20),
    (site) async {
      final tab = await site.openApp(key: 'own');
      await tab.execute("INSERT INTO t VALUES ('from the web: ż 🙂')");
      await tab.execute('CREATE TABLE ballast AS ${countTo(200000)}');
      final files = {null: tempPath(), 'shared': tempPath()};
      for (final MapEntry(:key, value: path) in files.entries) {
        await writeFile(
          path,
          base64.decode('${await tab.perform(['export', key])}'),
        );
      }
      final native = await Child.start(Platform.resolvedExecutable, [
        ...['run', projectPath('test/web/tabs/exchanging_process.dart')],
        for (final MapEntry(:key, value: path) in files.entries) ...[
          path,
          key ?? '',
        ],
      ]);
      await native.output();
      for (final MapEntry(:key, value: path) in files.entries) {
        await tab.execute('DELETE FROM t');
        await tab.perform([
          'restore',
          base64.encode(await readFile('$path.out')),
          key,
        ]);
        expect(await tab.column(), ['from the VM: ż 🙂', 'from the web: ż 🙂']);
        expect(await tab.column('SELECT count(*) FROM ballast'), [200000]);
        await tab.expectWhole();
      }
    },
  );
}
