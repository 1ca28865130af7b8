import '../files/helpers.dart';
import '../support/support.dart';

// `native/tests/text/regexp.rs` has the syntax, and the comparison with SQLite's.
void main() {
  test(
    'the fuller syntax works on every connection, and in an index',
    () async {
      final db = await openTemp(
        schema: r'''
        CREATE TABLE t(v);
        CREATE INDEX i ON t(v) WHERE v REGEXP '(?i)^мир';
        INSERT INTO t VALUES ('МИР 12'), ('мир'), ('война 1'), (NULL)''',
      );
      const sql = r"SELECT v FROM t WHERE v REGEXP '(?i)^(?:мир|x) [\d]+$'";
      expect(await onEveryConnection(db, sql), everyElement('МИР 12'));
    },
  );

  test('a bad pattern says why, and shows no value', () async {
    final db = await openTemp();
    for (final (pattern, cause) in [
      ('(?i)secret(', 'group'),
      ('[secret', 'class'),
      (r'(secret)\1', 'backreferences'),
      ('secret(?=a)', 'look-around'),
      ('secret[z-a\\d]', 'range'),
      ('(?:secret{1000}){1000}', 'size limit'),
      ('secret' * 9000, 'too big'),
      ('(' * (isBrowser ? 5000 : 50000), 'nesting'),
    ]) {
      await expectLater(
        db.select("SELECT 'a' REGEXP ?", [pattern]),
        throwsA(
          isSqlError(Code.error).having(
            (error) => error.message,
            'message',
            allOf([
              contains('REGEXP'),
              contains(cause),
              isNot(contains('secret')),
            ]),
          ),
        ),
      );
    }
  });
}
