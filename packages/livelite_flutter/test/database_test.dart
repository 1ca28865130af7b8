import 'dart:io';

import 'package:flutter/widgets.dart';
import 'package:flutter_test/flutter_test.dart';
import 'package:livelite_flutter/livelite_flutter.dart';
import 'package:path_provider_platform_interface/path_provider_platform_interface.dart';

import 'support.dart';

class _RecordingDatabase implements Database {
  final calls = <Symbol>[];

  @override
  Future<void> noSuchMethod(Invocation call) async =>
      calls.add(call.memberName);
}

class _Folders extends PathProviderPlatform {
  @override
  Future<String?> getApplicationSupportPath() async =>
      Directory.systemTemp.path;
}

void _leaveAndReturn(WidgetTester tester) => tester.binding
  ..handleAppLifecycleStateChanged(AppLifecycleState.inactive)
  ..handleAppLifecycleStateChanged(AppLifecycleState.paused)
  ..handleAppLifecycleStateChanged(AppLifecycleState.resumed)
  ..handleMemoryPressure();

void main() {
  testWidgets('the lifecycle reaches the current database only', (
    tester,
  ) async {
    final (earlier, db) = (_RecordingDatabase(), _RecordingDatabase());
    await tester.pumpWidget(
      DatabaseLifecycle(db: earlier, child: const SizedBox()),
    );
    await tester.pumpWidget(DatabaseLifecycle(db: db, child: const SizedBox()));
    _leaveAndReturn(tester);
    await tester.pumpWidget(const SizedBox());
    _leaveAndReturn(tester);
    expect(earlier.calls, isEmpty);
    expect(db.calls, [#checkpoint, #refresh, #releaseMemory]);
  });

  testWithRows('the lifecycle of a closed database gives no error', 0, (
    tester,
    db,
  ) async {
    await tester.pumpWidget(DatabaseLifecycle(db: db, child: const SizedBox()));
    await db.close();
    _leaveAndReturn(tester);
    await Future<void>.delayed(Duration.zero);
    expect(tester.takeException(), isNull);
  });

  test('a path is in the support folder, whatever its name', () async {
    PathProviderPlatform.instance = _Folders();
    final folder = '${Directory.systemTemp.path}${Platform.pathSeparator}';
    expect(await databasePath('50% #é.db'), '${folder}50% #é.db');
    await expectLater(databasePath('../app.db'), throwsArgumentError);
    await expectLater(databasePath(''), throwsArgumentError);
  });
}
