import 'dart:io';

import '../support/support.dart';
import 'kills.dart';

void main() {
  final count = int.parse(Platform.environment['LIVELITE_KILLS'] ?? '7');
  test(
    'a killed writer loses nothing acknowledged, and leaves nothing half done',
    timeout: Duration(seconds: 30 * count),
    () async {
      final command = dartCommand('test/faults/writing_process.dart', []);
      final writes = await killWriters(command, count, tempFolder().path);
      expect(writes, greaterThan(0));
    },
  );
}
