import 'package:livelite/livelite.dart';

import '../support/support.dart';
import 'indexes.dart';

extension on Database {
  Future<List<Object?>> find(String typed, {bool prefix = true}) => column(
    'SELECT body FROM f(?) ORDER BY rowid',
    [ftsQuery(typed, prefix: prefix)],
  );
}

/// Each spelling of a group finds the whole group, and no other.
Future<void> _expectAlike(List<String> lines) async {
  final groups = [for (final line in lines) line.split(' ')];
  final db = await openIndex(groups.expand((group) => group));
  for (final group in groups) {
    for (final typed in group) {
      expect(await db.find(typed, prefix: false), group, reason: typed);
      for (final text in group) {
        expect(await db.find(typed), contains(text), reason: typed);
      }
    }
  }
  await db.execute("INSERT INTO f(f) VALUES ('integrity-check')");
}

void main() {
  test('Korean is found at every key', () async {
    const steps = [
      'ㅅ 사 삭 사고 사과',
      'ㄷ 다 달 닭 달갸 달걀',
      'ㄷ 다 달 닭 닭ㄱ 닭고 닭곡 닭고기',
      'ㄱ 고 괘 괜 괜ㅊ 괜차 괜찬 괜찮 괜찮ㅇ 괜찮아',
      'ㅇ 으 의 읫 의사',
      'ㅇ 어 업 없 없ㄷ 없다',
      'ㅇ 우 워 원 원ㄹ 원래',
      'ㅇ 이 있 이써',
    ];
    final db = await openIndex([
      for (final line in steps) '그 ${line.split(' ').last}요',
    ]);
    for (final keys in steps.map((line) => line.split(' '))) {
      for (final typed in [...keys, ...keys.map((it) => '그 $it')]) {
        expect(
          await db.find(typed),
          contains('그 ${keys.last}요'),
          reason: typed,
        );
      }
    }
    for (final typed in ['삭 그', '사고 그', '사구', '산', '삭.', '어 그']) {
      expect(await db.find(typed), isEmpty, reason: typed);
    }
    expect(await db.find('사고', prefix: false), isEmpty);
  });

  test('hiragana and katakana find each other', () async {
    await _expectAlike(['かめら カメラ ｶﾒﾗ カめら', 'がっこう ガッコウ ｶﾞｯｺｳ', 'いすゞ イスヾ']);
  });

  test(
    'the letters and digits of regional keyboards find each other',
    () async {
      await _expectAlike([
        'الحمد ٱلْحَمْدُ',
        'والعصر وَٱلْعَصْرِ',
        'مصطفى مصطفي مصطفی',
        'كتاب کتاب',
        'مدرسة مدرسه مدرسہ مدرسۃ',
        'خانه خانۀ خانهٔ',
        'ہے هي هی',
        'بهائي بھائی',
        'شيء شىء شیء',
        'پائیز پاييز پاییز',
        'الكيميائية الکیمیائیه',
        '2024 ٢٠٢٤ ۲۰۲۴ २०२४ ২০২৪ ๒๐๒๔ ၂၀၂၄',
      ]);
    },
  );

  test('a word is found with any apostrophe or hyphen, or none', () async {
    final marks = "'’‘`´ʼʻʹ".split('');
    await _expectAlike([
      for (final word in ["м'ясо", "об'єкт", "don't", "O'Brien", "you'll"])
        [for (final mark in marks) word.replaceAll("'", mark)].join(' '),
    ]);
    await _expectAlike([
      "мясо м'ясо мʼясо",
      "dont don't donʼt",
      "im I'm",
      'email e-mail e‑mail',
      'wifi Wi-Fi',
      'tshirt T-shirt',
      'covid19 COVID-19',
      'ктото кто-то',
      "ДАртаньян Д'Артаньян",
    ]);
    final db = await openIndex(["м'ясо", 'мʼясо', "you'll e-mail"]);
    for (final typed in ['м', "м'", 'мʼ', "м'я", 'мяс']) {
      expect(await db.find(typed), ["м'ясо", 'мʼясо'], reason: typed);
    }
    for (final typed in ['youl', 'emai', '(email)', 'youll - email']) {
      expect(await db.find(typed), ["you'll e-mail"], reason: typed);
    }
  });

  test('neighbours that only look like a word are not found', () async {
    final db = await openIndex([
      "Don took a long car trip, so don't ask",
      "We are a team, it's and isn't here",
      'в ход image 12',
    ]);
    for (final typed in "along cart task area sand there вход I'm 1-2".split(
      ' ',
    )) {
      expect(await db.find(typed), isEmpty, reason: typed);
    }
  });

  test('any word may be unfinished, unless it ends in a sign', () async {
    final db = await openIndex([
      'hello world',
      'cooking',
      'C# in depth',
      '123 apples',
    ]);
    expect(await db.find('hel wor'), ['hello world']);
    expect(await db.find('w h'), ['hello world']);
    expect(await db.find('c'), ['cooking', 'C# in depth']);
    for (final typed in ['C#', 'c++', 'c.', 'c!', 'C# dep']) {
      expect(await db.find(typed), ['C# in depth'], reason: typed);
    }
    for (final typed in ['hel, wor', '12 apples', 'a 123']) {
      expect(await db.find(typed), isEmpty, reason: typed);
    }
    expect(await db.find('hel world', prefix: false), isEmpty);
  });

  test(
    'a short word counts, unless the tokenizer has no token for it',
    () async {
      const texts = ['my e-mail', 'your e-mail', 'my email 🎉', 'your email'];
      final db = await openIndex(texts);
      expect(await db.find('my - email'), [texts[0], texts[2]]);
      expect(await db.find('email 🎉'), [texts[2]]);
      expect(await db.find('email \u0301 ـــ'), texts);
      final trigrams = await openIndex(texts, 'trigram');
      expect(await trigrams.find('my mail im 삭'), texts);
      final plain = await openIndex(texts, 'unicode61');
      expect(await plain.find('email ☀ your'), [texts[3]]);
    },
  );

  test('the other spellings of long or odd input are limited', () async {
    final words = [for (var n = 0; n < 2000; n++) 'notebook${n}x'];
    final page = words.join(' ');
    expect(ftsQuery(page).length, lessThan(page.length * 2));
    expect(ftsQuery('ab' * 5000), '"${'ab' * 5000}"*');
    final texts = [
      page,
      'يه' * 20,
      'يه' * 2000,
      List.filled(2000, 'يهيهيه').join('-'),
      'か' * 2000,
    ];
    final db = await openIndex(texts);
    for (final text in texts) {
      expect(await db.find(text), contains(text));
    }
    // The first eight words may be unfinished, and the last.
    expect(await db.find('${'note ' * 8} ${words[9]} note'), [page]);
    expect(await db.find('${'note ' * 9} note'), isEmpty);
    expect(await db.find('カ' * 512), [texts.last]);
    expect(await db.find('カ' * 513), isEmpty);
  });
}
