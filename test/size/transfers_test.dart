import '../files/helpers.dart';
import '../support/support.dart';
import 'jobs.dart';

const _timeout = Duration(minutes: 3);

void main() {
  test(
    'a file of 90 MB goes out and in, in flat memory',
    skip: withoutLinux,
    timeout: _timeout,
    () async {
      expect(await runJob('transfer'), [
        isNumberBelow(50),
        isNumberBelow(50),
        '200000',
      ]);
    },
  );

  test(
    'a blob of 100 MB takes little memory, also beside streams',
    skip: withoutLinux,
    timeout: _timeout,
    () async {
      expect(await runJob('blob'), [isNumberBelow(50), '100']);
    },
  );
}
