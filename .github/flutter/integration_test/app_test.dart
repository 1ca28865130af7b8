import 'package:integration_test/integration_test.dart';

import '../test/widget_test.dart' as widget_test;

void main() {
  IntegrationTestWidgetsFlutterBinding.ensureInitialized();
  widget_test.main();
}
