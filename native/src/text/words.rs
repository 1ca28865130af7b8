//! Splits text for a full-text index.
//!
//! Where a script has no spaces, each character is a word. A search is a phrase of them, so
//! it finds any part of a sentence, and needs no dictionary.

use std::ops::Range;

use icu_properties::props::{ExtendedPictographic, GeneralCategory, GeneralCategoryGroup};
use icu_properties::{CodePointMapData, CodePointSetData};

use super::fold::{fold_decomposed, is_invisible};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Separator,
    Letter,
    /// A word by itself.
    Single,
    /// Belongs to the character before it.
    Mark,
}

/// Gives `each` every word, folded, and its place in `text`. Bytes that are not UTF-8 separate.
pub fn for_each_word<E>(
    text: &[u8],
    mut each: impl FnMut(&str, Range<usize>) -> Result<(), E>,
) -> Result<(), E> {
    let (mut folded, mut offset) = (String::new(), 0);
    for chunk in text.utf8_chunks() {
        let text = chunk.valid();
        let (mut current, mut start) = (Role::Separator, 0);
        for (at, character) in text.char_indices().chain([(text.len(), ' ')]) {
            let role = match (current, role_of(character)) {
                (Role::Letter, Role::Letter) | (Role::Letter | Role::Single, Role::Mark) => {
                    continue;
                }
                (_, Role::Mark) => Role::Single,
                (_, role) => role,
            };
            if current != Role::Separator {
                fold_word(&text[start..at], &mut folded);
                if !folded.is_empty() {
                    each(&folded, offset + start..offset + at)?;
                }
            }
            (current, start) = (role, at);
        }
        offset += text.len() + chunk.invalid().len();
    }
    Ok(())
}

fn fold_word(word: &str, out: &mut String) {
    out.clear();
    if word.is_ascii() {
        out.push_str(word);
        out.make_ascii_lowercase();
    } else {
        fold_decomposed(word, out);
    }
}

fn role_of(character: char) -> Role {
    match character {
        'a'..='z' | 'A'..='Z' | '0'..='9' => return Role::Letter,
        // The last is a space of no width.
        '\0'..='\x7f' | '\u{200B}' => return Role::Separator,
        // The later parts of a decomposed Korean syllable, and half-width voicing marks.
        '\u{1160}'..='\u{11FF}' | '\u{D7B0}'..='\u{D7FF}' | '\u{FF9E}' | '\u{FF9F}' => {
            return Role::Mark;
        }
        // Two of these make a flag.
        '\u{1F1E6}'..='\u{1F1FF}' => return Role::Single,
        _ => {}
    }
    let category = CodePointMapData::<GeneralCategory>::new().get(character);
    let is = |group: GeneralCategoryGroup| group.contains(category);
    if is(GeneralCategoryGroup::Letter) || category == GeneralCategory::LetterNumber {
        if is_unspaced(character) {
            Role::Single
        } else {
            Role::Letter
        }
    } else if is(GeneralCategoryGroup::Mark) || is_invisible(character) {
        Role::Mark
    } else if CodePointSetData::new::<ExtendedPictographic>().contains(character) {
        Role::Single
    } else if is(GeneralCategoryGroup::Number)
        || matches!(
            category,
            GeneralCategory::PrivateUse | GeneralCategory::Unassigned
        )
    {
        Role::Letter
    } else {
        Role::Separator
    }
}

fn is_unspaced(letter: char) -> bool {
    matches!(
        u32::from(letter),
        // Thai, Lao, Myanmar, Khmer, the Tai scripts, Balinese and Javanese.
        0xE00..=0xEFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x1950..=0x19DF | 0x1A20..=0x1AAF
        | 0x1B00..=0x1B7F | 0xA980..=0xA9FF | 0xAA60..=0xAADF
        // Korean, which has spaces, but joins particles to its words.
        | 0x1100..=0x115F | 0xA960..=0xA97F | 0xAC00..=0xD7AF
        // Han, kana, Bopomofo and Yi, and half-width forms.
        | 0x2E80..=0xA4CF | 0xF900..=0xFAFF | 0xFF66..=0xFFDC | 0x16FE0..=0x1B2FF | 0x20000..=0x3FFFF
    )
}
