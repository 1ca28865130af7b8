import 'dart:convert';
import 'dart:io';
import 'dart:math';

import 'package:livelite/livelite.dart';

import '../support/support.dart';

// Node's Intl is ICU4C. It prints each word's rank, which equal words share.
const _script = '''
  const [words, collators] = JSON.parse(require('fs').readFileSync(process.argv[1], 'utf8'));
  for (const [locale, sensitivity] of collators) {
    if (Intl.Collator.supportedLocalesOf(locale).length == 0) throw Error('Node lacks ' + locale);
    const compare = new Intl.Collator(locale, {sensitivity}).compare, ranks = new Map();
    let rank = 0, last;
    for (const word of [...words].sort(compare)) {
      if (rank == 0 || compare(last, word) != 0) rank++;
      ranks.set(last = word, rank);
    }
    console.log(JSON.stringify(words.map((word) => ranks.get(word))));
  }
''';

final String? _withoutNode = () {
  try {
    Process.runSync('node', ['--version']);
    return null;
  } on ProcessException {
    return 'Node is not installed';
  }
}();

const _alphabets = [
  'aAäÄåÅáàâæbcCçčdeEéèêëgğhHiIıİjlłLnNñoOöÖøósSšşßtuUüvwyzZž -.1029\u0301\u0308',
  'aäoöuüehcCHlnz',
  'аАбвгґдеЕёЁєжзиИіїйЙкяЯьъ',
  'αΑάβγσςΣω',
  'かカがガあアぁーゝっつﾊんン',
  '北京上海中国一丁七人大小山川日本東愛a',
  '가각간나다한국하a一',
  'กขคเแาิ่้ะ',
  'اأإآبتةىيאבג',
  'कखगािंअआ',
];

const _locales =
    'en sv de de-u-co-phonebk tr es es-u-co-trad zh zh-TW ja ko ru uk da cs pl lt vi fr-CA el th ar hi en-u-kn';

void main() {
  test(
    'the collations agree with ICU, in 24 locales',
    skip: _withoutNode,
    () async {
      final random = Random(5);
      final words = [
        for (final alphabet in _alphabets)
          for (var count = 0; count < 300; count++)
            [
              for (var left = random.nextInt(4); left >= 0; left--)
                alphabet[random.nextInt(alphabet.length)],
            ].join(),
      ];
      final cases = [
        // English has the root's order, and Node has no name for the root.
        ['en', 'variant', 'UNICODE'],
        for (final locale in _locales.split(' ')) [locale, 'base', 'LOCALIZED'],
      ];
      final input = File(tempPath('words.json'))
        ..writeAsStringSync(jsonEncode([words, cases]));
      final node = await Child.start('node', ['-e', _script, input.path]);
      final lines = await node.output();
      expect(lines, hasLength(25));
      for (final (at, [locale, _, collation]) in cases.indexed) {
        final db = await Database.open(':memory:', locale: locale);
        final ours = await db.column(
          'SELECT dense_rank() OVER (ORDER BY value COLLATE $collation) '
          'FROM json_each(?) ORDER BY key',
          [jsonEncode(words)],
        );
        await db.close();
        final theirs = jsonDecode(lines[at]) as List;
        final differing = [
          for (final (at, word) in words.indexed)
            if (ours[at] != theirs[at]) (theirs[at] as int, word),
        ]..sort((a, b) => a.$1 - b.$1);
        expect(differing.take(8), isEmpty, reason: '$collation in $locale');
      }
    },
  );
}
