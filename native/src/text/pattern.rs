//! The patterns that SQLite's REGEXP refuses. `regex-lite` runs them, in linear time.
//!
//! Its `(?i)` knows only ASCII, so other letters are first spelt out in all their cases.

use std::fmt::Write;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use icu_casemap::CaseMapper;
use regex_lite::{Regex, RegexBuilder};

/// The largest compiled pattern. This bounds the work for each character about as SQLite's limit does.
const MAX_BYTES: usize = 1 << 20;

/// The last letter that has a case is Adlam's.
const CASED: RangeInclusive<char> = 'A'..='\u{1E943}';

pub struct Pattern(Regex);

impl Pattern {
    /// An error says what is wrong, and quotes nothing.
    pub fn new(pattern: &str) -> Result<Self, String> {
        let mut builder = RegexBuilder::new(&Speller::spell(pattern));
        // A dot matches a newline, as it does in SQLite's engine.
        builder.dot_matches_new_line(true).size_limit(MAX_BYTES);
        builder.build().map(Self).map_err(|error| error.to_string())
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

/// Copies a pattern. What it cannot make sense of is left for the real parser to refuse.
struct Speller<'a> {
    rest: &'a str,
    out: String,
    ignores_case: bool,
    /// Whether case is ignored outside each group that is open.
    outer: Vec<bool>,
}

impl<'a> Speller<'a> {
    fn spell(pattern: &'a str) -> String {
        let mut it = Self {
            rest: pattern,
            out: String::new(),
            ignores_case: false,
            outer: Vec::new(),
        };
        while !it.rest.is_empty() {
            if it.copy("(") {
                it.group();
            } else if it.copy(")") {
                it.ignores_case = it.outer.pop().unwrap_or_default();
            } else if it.copy("[") {
                it.class();
            } else if it.rest.starts_with("{,") {
                // SQLite's engine reads `{,n}` as `{0,n}`.
                it.copy("{");
                it.out.push('0');
            } else {
                let (text, letter) = it.item();
                match letter.map(|letter| it.other_cases(letter..=letter)) {
                    Some(others) if !others.is_empty() => it.out.extend(["[", &others, text, "]"]),
                    _ => it.out += text,
                }
            }
        }
        it.out
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn copy(&mut self, start: &str) -> bool {
        let is_there = self.rest.starts_with(start);
        if is_there {
            let taken = self.take(start.len());
            self.out += taken;
        }
        is_there
    }

    /// Copies up to the first of `ends`, and that too. Returns the copy.
    fn copy_through(&mut self, ends: &[char]) -> &'a str {
        let taken = self.take(self.rest.find(ends).map_or(self.rest.len(), |at| at + 1));
        self.out += taken;
        taken
    }

    fn group(&mut self) {
        self.outer.push(self.ignores_case);
        if self.copy("?P<") || self.copy("?<") {
            self.copy_through(&['>']);
        } else if self.copy("?") {
            let flags = self.copy_through(&[':', ')']);
            if let Some((before, _)) = flags.split_once('i') {
                self.ignores_case = !before.contains('-');
            }
            if flags.ends_with(')') {
                self.outer.pop();
            }
        }
    }

    fn class(&mut self) {
        self.copy("^");
        self.copy("]");
        while !self.rest.is_empty() && !self.copy("]") {
            if self.copy("[:") {
                self.copy_through(&[']']);
                continue;
            }
            let whole = self.rest;
            let (_, low) = self.item();
            let mut high = low;
            if low.is_some() && self.rest.starts_with('-') && !self.rest.starts_with("-]") {
                self.take(1);
                (_, high) = self.item();
            }
            if let (Some(low), Some(high)) = (low, high) {
                self.out += &self.other_cases(low..=high);
            }
            self.out += &whole[..whole.len() - self.rest.len()];
        }
    }

    /// Takes a character or an escape, and gives the character too, unless an escape names it.
    fn item(&mut self) -> (&'a str, Option<char>) {
        let mut characters = self.rest.chars();
        let first = characters.next();
        if first != Some('\\') {
            return (self.take(first.map_or(0, char::len_utf8)), first);
        }
        let (kind, after) = (characters.next(), characters.as_str());
        let length = match kind {
            Some('x' | 'u' | 'U') if after.starts_with('{') => {
                after.find('}').map_or(0, |at| at + 1)
            }
            Some('x') => 2,
            Some('u') => 4,
            Some('U') => 8,
            _ => 0,
        };
        let digits = after.get(..length).unwrap_or_default();
        let code = u32::from_str_radix(digits.trim_matches(['{', '}']), 16).ok();
        let letter = code
            .and_then(char::from_u32)
            .or(kind.filter(char::is_ascii_punctuation));
        (
            self.take(self.rest.len() - after.len() + digits.len()),
            letter,
        )
    }

    /// Spells, as members of a class, the other cases of `letters` that are not among them.
    fn other_cases(&self, letters: RangeInclusive<char>) -> String {
        let mut others = String::new();
        if !self.ignores_case || letters.end().is_ascii() {
            return others;
        }
        for family in CASE_FAMILIES.chunk_by(|a, b| a.0 == b.0) {
            if family.iter().any(|(_, letter)| letters.contains(letter)) {
                for (_, letter) in family.iter().filter(|(_, it)| !letters.contains(it)) {
                    _ = write!(others, "\\x{{{:x}}}", u32::from(*letter));
                }
            }
        }
        others
    }
}

/// Each letter that has another case, after its folded form, and sorted.
static CASE_FAMILIES: LazyLock<Vec<(char, char)>> = LazyLock::new(|| {
    let mut pairs = Vec::new();
    for letter in CASED {
        let folded = CaseMapper::new().simple_fold(letter);
        if folded != letter {
            pairs.extend([(folded, folded), (folded, letter)]);
        }
    }
    pairs.sort_unstable();
    pairs.dedup();
    pairs
});
