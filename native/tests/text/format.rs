//! Files hold indexes that were built with these answers. A change to any of them, as by an
//! upgrade of ICU4X, corrupts those files, so never just replace a number here.

use std::convert::Infallible;

use livelite::text::{Order, fold, for_each_word};

use crate::localized;

/// Every locale and kind of collation that has rules of its own, and some that lead to another's.
const LOCALES: &str = "und af am ar as az be bg blo bn br bs bs-Cyrl ceb chr cs cy da dsb ee el
    en-US-posix eo es et fa ff-Adlm fi fil fo fr-CA fy gl gu ha he hi hr hsb hu hy ig is ja ka kk
    kk-Arab km kn ko kok ku ky lo lt lv mk ml mn mr mt my nb ne nn no nso om or pa pl ps ro ru si sk
    sl sq sr sr-Latn sr-ME sv ta te th tk tn to tr ug uk ur uz vi wo yo yue zh zh-TW zh-HK
    ar-u-co-compat bn-u-co-trad de-u-co-phonebk es-u-co-trad fi-u-co-trad ja-u-co-unihan
    kn-u-co-trad ko-u-co-unihan si-u-co-dict sv-u-co-trad vi-u-co-trad und-u-co-emoji und-u-co-eor
    zh-u-co-stroke zh-TW-u-co-pinyin zh-u-co-unihan zh-u-co-zhuyin en-u-kn";

/// FNV-1a, of pieces and where they end.
struct Digest(u64);

impl Digest {
    fn new() -> Self {
        Self(0xcbf29ce484222325)
    }

    fn add(&mut self, piece: &[u8]) {
        for unit in piece.iter().map(|&byte| u64::from(byte)).chain([256]) {
            self.0 = (self.0 ^ unit).wrapping_mul(0x100000001b3);
        }
    }
}

fn every_character() -> impl Iterator<Item = char> {
    '\0'..=char::MAX
}

/// Pairs from which contractions, such as the Czech `ch`, and sequences of marks are made.
fn pairs() -> Vec<String> {
    let scripts = [
        "abcdeghijklnoprstuwyzåäöüơưâêô·'ʻ019\u{300}\u{301}\u{302}\u{306}\u{308}\u{30a}\u{30c}\u{323}\u{327}",
        "гезиікуо\u{301}\u{306}\u{308}",
        "かカゝヽーっ\u{3099}",
        "กเแำ\u{e48}\u{e4d}ເກ",
        "कष\u{93c}\u{94d}\u{200d}ক\u{9cd}",
        "اوي\u{653}\u{654}\u{655}",
        "\u{1112}\u{1161}\u{11ab}하重庆长",
    ];
    let pairs_of = |script: &'static str| {
        let with_each = move |first| script.chars().map(move |second| format!("{first}{second}"));
        script.chars().flat_map(with_each)
    };
    scripts.into_iter().flat_map(pairs_of).collect()
}

fn digest_order(order: &Order, characters: impl Iterator<Item = char>, digest: &mut Digest) {
    let mut key = Vec::new();
    let mut add = |text: &str| {
        key.clear();
        order.append_key(text.as_bytes(), &mut key);
        digest.add(&key);
    };
    characters.for_each(|it| add(it.encode_utf8(&mut [0; 4])));
    pairs().iter().for_each(|it| add(it));
}

#[test]
fn fold_is_as_files_expect() {
    let mut digest = Digest::new();
    for text in every_character().map(String::from).chain(pairs()) {
        let folded = fold(text.as_bytes());
        if folded != text.as_bytes() {
            assert_eq!(fold(&folded), folded, "{text:?} changes again");
        }
        digest.add(&folded);
    }
    assert_eq!(digest.0, 0xd5e5b2803c143d7a);
}

#[test]
fn words_are_as_files_expect() {
    let mut digest = Digest::new();
    // The neighbours tell a letter, a mark, a separator and a word by itself apart.
    for text in every_character().map(|it| format!("a{it}b")).chain(pairs()) {
        let Ok(()) = for_each_word::<Infallible>(text.as_bytes(), |word, place| {
            digest.add(word.as_bytes());
            digest.add(&[place.start as u8, place.end as u8]);
            Ok(())
        });
    }
    assert_eq!(digest.0, 0xeec17db91a5e5344);
}

#[test]
fn the_root_order_is_as_files_expect() {
    let mut digest = Digest::new();
    digest_order(Order::unicode(), every_character(), &mut digest);
    assert_eq!(digest.0, 0x725c173f08fb5dcf);
}

#[test]
fn the_order_of_each_locale_is_as_files_expect() {
    let mut digest = Digest::new();
    for name in LOCALES.split_whitespace() {
        // No rules reach higher, and only these reach past the symbols.
        let is_wide = ["zh", "ja", "ko", "und"]
            .iter()
            .any(|it| name.split('-').next() == Some(it));
        let last = if is_wide { '\u{33fff}' } else { '\u{33ff}' };
        let adlam = '\u{1e900}'..='\u{1e95f}';
        digest_order(localized(name), ('\0'..=last).chain(adlam), &mut digest);
    }
    assert_eq!(digest.0, 0x68f4b0610b486758);
}
