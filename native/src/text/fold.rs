//! Text without case and accents.

use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;

const BREVE: char = '\u{306}';

/// The folded text is in NFC. Bytes that are not UTF-8 stay as they are.
pub fn fold(text: &[u8]) -> Vec<u8> {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let (mut folded, mut parts) = (Vec::with_capacity(text.len()), String::new());
    for chunk in text.utf8_chunks() {
        parts.clear();
        fold_decomposed(chunk.valid(), &mut parts);
        folded.extend_from_slice(
            ComposingNormalizerBorrowed::new_nfc()
                .normalize(&parts)
                .as_bytes(),
        );
        folded.extend_from_slice(chunk.invalid());
    }
    folded
}

/// Appends the same letters, decomposed: 하 then starts 한, as it does while it is typed.
pub(super) fn fold_decomposed(text: &str, out: &mut String) {
    for part in DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(text.chars()) {
        if part.is_ascii() {
            out.push(part.to_ascii_lowercase());
        } else if part == BREVE && out.ends_with('и') {
            // Й is a letter of its own, as in the root collation.
            out.push(part);
        } else if !is_accent(part) && !is_invisible(part) {
            push_plain(CaseMapper::new().simple_fold(part), out);
        }
    }
}

/// Marks that people leave out as they type. The vowel signs of Indic scripts
/// and Thai, and the voicing marks of kana, are not among them.
fn is_accent(mark: char) -> bool {
    matches!(
        u32::from(mark),
        // Those that all scripts share, and Cyrillic's.
        0x300..=0x36F | 0x1AB0..=0x1AFF | 0x1DC0..=0x1DFF | 0x20D0..=0x20FF | 0xFE20..=0xFE2F | 0x483..=0x489
        // Hebrew points.
        | 0x591..=0x5BD | 0x5BF | 0x5C1 | 0x5C2 | 0x5C4 | 0x5C5 | 0x5C7
        // Arabic and Syriac vowels, and the stroke that stretches a word.
        | 0x610..=0x61A | 0x640 | 0x64B..=0x65F | 0x670 | 0x6D6..=0x6DC | 0x6DF..=0x6E4 | 0x6E7 | 0x6E8
        | 0x6EA..=0x6ED | 0x730..=0x74A
    )
}

/// Whether it is one that is not shown, such as a soft hyphen, a joiner or a variation selector.
pub(super) fn is_invisible(character: char) -> bool {
    CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
}

/// Unicode does not decompose strokes, hooks and these ligatures.
fn push_plain(letter: char, out: &mut String) {
    out.push_str(match letter {
        'æ' => "ae",
        'ƀ' | 'ɓ' => "b",
        'đ' | 'ð' | 'ɖ' | 'ɗ' => "d",
        'ǥ' => "g",
        'ħ' => "h",
        'ı' | 'ɨ' => "i",
        'ȷ' => "j",
        'ƙ' => "k",
        'ł' => "l",
        'ø' => "o",
        'œ' => "oe",
        'ß' => "ss",
        'ŧ' => "t",
        'þ' => "th",
        'ʉ' => "u",
        'ƴ' => "y",
        'ƶ' => "z",
        'ґ' => "г",
        _ => return out.push(letter),
    });
}
