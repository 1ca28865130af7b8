import 'package:livelite/src/channel/connection_state.dart';

import '../support/support.dart';

void main() {
  for (final (sql, admitted, isEnded) in [
    ('INSERT INTO t VALUES (1)', null, false),
    ('ROLLBACK TO a', null, false),
    ('-- ROLLBACK\nDELETE FROM t', null, false),
    ('COMMIT', null, true),
    ('begin', 'begin', true),
    ('ROLLBACK', '', true),
    ('/* give up */ ROLLBACK -- to be safe', '', true),
    ('ROLLBACK; BEGIN', ' BEGIN', true),
  ]) {
    test('after a lost transaction, a session gets $admitted for $sql', () {
      final state = ConnectionState()..lostTransactions.add(1);
      expect(state.admit(1, sql), admitted);
      expect(state.lostTransactions.isEmpty, isEnded);
    });
  }
}
