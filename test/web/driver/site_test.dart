import '../../support/support.dart';
import 'site.dart';

void main() {
  // Linux chooses among 7,000 ports, so some of these would come twice.
  test('none has the origin of an earlier one', () async {
    final origins = <String>{};
    for (var i = 0; i < 500; i++) {
      final site = await Site.start();
      origins.add(site.origin);
      await site.close();
    }
    expect(origins, hasLength(500));
  });
}
