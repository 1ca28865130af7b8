//! Patterns as Dart's `RegExp` reads them, for drift. They are rewritten for `regex-lite`,
//! so there are no backreferences, look-around or Unicode properties.
//!
//! An engine for ECMAScript, such as the crate `regress`, has to backtrack. A pattern as plain as
//! `^(\w+\s?)+$` then takes twice as long for each letter of a text, and no limit can stop it.

use std::borrow::Cow;

use super::Pattern;

type Ranges = Cow<'static, [(u32, u32)]>;

const DIGITS: &[(u32, u32)] = &[(0x30, 0x39)];
const WORD: &[(u32, u32)] = &[(0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)];
const LINE_ENDS: &[(u32, u32)] = &[(0xA, 0xA), (0xD, 0xD), (0x2028, 0x2029)];
const SPACES: &[(u32, u32)] = &[
    (0x9, 0xD),
    (0x20, 0x20),
    (0xA0, 0xA0),
    (0x1680, 0x1680),
    (0x2000, 0x200A),
    (0x2028, 0x2029),
    (0x202F, 0x202F),
    (0x205F, 0x205F),
    (0x3000, 0x3000),
    (0xFEFF, 0xFEFF),
];
const LAST: u32 = char::MAX as u32;
const SURROGATES: std::ops::RangeInclusive<u32> = 0xD800..=0xDFFF;

/// Without `unicode`, Dart matches UTF-16 units. No `char` is a surrogate, so
/// each is moved this far, into a plane that such a text does not use.
const SURROGATE_SHIFT: u32 = 0xF0000;

/// The arguments of Dart's constructor, in the bits that drift gives them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Flags(pub i64);

impl Flags {
    const MULTI_LINE: i64 = 1;
    const IGNORE_CASE: i64 = 2;
    const UNICODE: i64 = 4;
    const DOT_ALL: i64 = 8;

    fn has(self, flag: i64) -> bool {
        self.0 & flag != 0
    }
}

pub struct DartPattern {
    pattern: Pattern,
    pub flags: Flags,
}

impl DartPattern {
    /// An error says what is wrong, and quotes nothing.
    pub fn new(source: &str, flags: Flags) -> Result<Self, String> {
        let mut rewriter = Rewriter {
            rest: source,
            out: String::new(),
            flags,
            low_unit: None,
        };
        rewriter.rewrite()?;
        let pattern = Pattern::new(&rewriter.out)?;
        Ok(Self { pattern, flags })
    }

    pub fn is_match(&self, text: &str) -> bool {
        if self.flags.has(Flags::UNICODE) || text.bytes().all(|byte| byte < 0xF0) {
            return self.pattern.is_match(text);
        }
        let stand_in = |unit: u16| {
            char::from_u32(unit.into()).or(char::from_u32(u32::from(unit) + SURROGATE_SHIFT))
        };
        let units: String = text.encode_utf16().filter_map(stand_in).collect();
        self.pattern.is_match(&units)
    }
}

enum Atom {
    One(u32),
    Set(Ranges),
}

struct Rewriter<'a> {
    rest: &'a str,
    out: String,
    flags: Flags,
    /// The second half of the character that was last taken from `rest`.
    low_unit: Option<u32>,
}

impl Rewriter<'_> {
    fn rewrite(&mut self) -> Result<(), &'static str> {
        if self.flags.has(Flags::MULTI_LINE) {
            self.out += "(?mR)";
        }
        if self.flags.has(Flags::IGNORE_CASE) {
            self.out += "(?i)";
        }
        while !self.is_done() {
            if ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|it| self.eat(it)) {
                return Err("look-around is not supported");
            } else if self.eat("(?<") {
                self.rest = self.rest.split_once('>').ok_or("a name has no end")?.1;
                self.out += "(";
            } else if self.eat("(?:") {
                self.out += "(?:";
            } else if self.eat("(?") {
                return Err("a group is of an unknown kind");
            } else if self.eat("[") {
                self.class()?;
            } else if self.eat(".") {
                let has_all = self.flags.has(Flags::DOT_ALL);
                self.write_set(&complement(if has_all { &[] } else { LINE_ENDS }), false);
            } else if let length @ 1.. = self.shared_syntax() {
                self.out += &self.rest[..length];
                self.rest = &self.rest[length..];
            } else {
                let ranges = self.atom()?.ranges();
                self.write_set(&ranges, false);
            }
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.rest.is_empty() && self.low_unit.is_none()
    }

    fn eat(&mut self, start: &str) -> bool {
        let rest = (self.rest.strip_prefix(start)).filter(|_| self.low_unit.is_none());
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// The length of an operator that both engines spell alike, or 0.
    fn shared_syntax(&self) -> usize {
        match self.rest.as_bytes() {
            _ if self.low_unit.is_some() => 0,
            [b'^' | b'$' | b'|' | b'(' | b')' | b'*' | b'+' | b'?', ..] => 1,
            [b'\\', b'b' | b'B', ..] => 2,
            [b'{', b'0'..=b'9', tail @ ..] => {
                let inside = tail
                    .iter()
                    .take_while(|it| matches!(it, b'0'..=b'9' | b','));
                let commas = inside.clone().filter(|it| **it == b',').count();
                let length = inside.count();
                let is_count = commas < 2 && tail.get(length) == Some(&b'}');
                if is_count { length + 3 } else { 0 }
            }
            _ => 0,
        }
    }

    fn class(&mut self) -> Result<(), &'static str> {
        let (is_negated, mut ranges) = (self.eat("^"), Vec::new());
        while !self.eat("]") {
            let first = self.atom()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                ranges.extend_from_slice(&first.ranges());
                continue;
            }
            match (first, self.atom()?) {
                (Atom::One(low), Atom::One(high)) if low <= high => ranges.push((low, high)),
                (Atom::One(_), Atom::One(_)) => return Err("a range is out of order"),
                (first, last) => {
                    for atom in [first, Atom::One('-'.into()), last] {
                        ranges.extend_from_slice(&atom.ranges());
                    }
                }
            }
        }
        self.write_set(&ranges, is_negated);
        Ok(())
    }

    fn next_unit(&mut self) -> Result<u32, &'static str> {
        if let Some(unit) = self.low_unit.take() {
            return Ok(unit);
        }
        let next = self.rest.chars().next().ok_or("it ends too soon")?;
        self.rest = &self.rest[next.len_utf8()..];
        match next.encode_utf16(&mut [0; 2]) {
            &mut [high, low] if !self.flags.has(Flags::UNICODE) => {
                self.low_unit = Some(low.into());
                Ok(high.into())
            }
            _ => Ok(next.into()),
        }
    }

    fn atom(&mut self) -> Result<Atom, &'static str> {
        if !self.eat("\\") {
            return self.next_unit().map(Atom::One);
        }
        let (unit, is_unicode) = (self.next_unit()?, self.flags.has(Flags::UNICODE));
        Ok(Atom::One(match u8::try_from(unit).unwrap_or(0) {
            b'd' => return Ok(Atom::Set(DIGITS.into())),
            b'w' => return Ok(Atom::Set(WORD.into())),
            b's' => return Ok(Atom::Set(SPACES.into())),
            b'D' => return Ok(Atom::Set(complement(DIGITS))),
            b'W' => return Ok(Atom::Set(complement(WORD))),
            b'S' => return Ok(Atom::Set(complement(SPACES))),
            b'1'..=b'9' => return Err("backreferences are not supported"),
            b'k' if self.rest.starts_with('<') => return Err("backreferences are not supported"),
            b'p' | b'P' if is_unicode => return Err("Unicode properties are not supported"),
            b'0' => (self.number(2, 8).or_else(|| self.number(1, 8))).unwrap_or(0),
            b'b' => 0x8,
            b't' => 0x9,
            b'n' => 0xA,
            b'v' => 0xB,
            b'f' => 0xC,
            b'r' => 0xD,
            b'c' if self.rest.starts_with(|it: char| it.is_ascii_alphabetic()) => {
                self.next_unit()? % 32
            }
            b'x' => self.number(2, 16).unwrap_or(unit),
            b'u' if is_unicode => self.code_point().ok_or("a \\u escape is malformed")?,
            b'u' => self.number(4, 16).unwrap_or(unit),
            _ => unit,
        }))
    }

    fn number(&mut self, length: usize, radix: u32) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(length)?;
        let number = u32::from_str_radix(digits, radix).ok();
        number
            .filter(|_| !digits.starts_with('+'))
            .inspect(|_| self.rest = rest)
    }

    fn code_point(&mut self) -> Option<u32> {
        if self.eat("{") {
            let code = self.number(self.rest.find('}')?, 16);
            return code.filter(|&code| code <= LAST && self.eat("}"));
        }
        let (high, after) = (self.number(4, 16)?, self.rest);
        if matches!(high, 0xD800..0xDC00)
            && self.eat("\\u")
            && let Some(low @ 0xDC00..0xE000) = self.number(4, 16)
        {
            return Some(0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00));
        }
        self.rest = after;
        Some(high)
    }

    fn write_set(&mut self, ranges: &[(u32, u32)], is_negated: bool) {
        let (first, last) = SURROGATES.into_inner();
        let is_unicode = self.flags.has(Flags::UNICODE);
        let mut members = String::new();
        let mut add = |low: u32, high: u32| {
            if low <= high {
                members.extend([&spell(low), "-", &spell(high)]);
            }
        };
        for &(low, high) in ranges {
            add(low, high.min(first - 1));
            add(low.max(last + 1), high);
            if !is_unicode {
                add(
                    low.max(first) + SURROGATE_SHIFT,
                    high.min(last) + SURROGATE_SHIFT,
                );
            }
        }
        let is_empty = members.is_empty();
        let start = if is_negated == is_empty { "[" } else { "[^" };
        let members = if is_empty {
            "\\x00-\\x{10ffff}"
        } else {
            &members
        };
        self.out.extend([start, members, "]"]);
    }
}

impl Atom {
    fn ranges(self) -> Ranges {
        match self {
            Self::One(unit) => vec![(unit, unit)].into(),
            Self::Set(ranges) => ranges,
        }
    }
}

/// Under `(?i)`, `regex-lite` refuses an escaped ASCII letter in a class.
fn spell(code: u32) -> String {
    match char::from_u32(code).filter(char::is_ascii_alphabetic) {
        Some(letter) => letter.to_string(),
        None => format!("\\x{{{code:x}}}"),
    }
}

/// All that lies outside `ranges`, which must be in order, apart, and above 0.
fn complement(ranges: &[(u32, u32)]) -> Ranges {
    let lows = [0].into_iter().chain(ranges.iter().map(|it| it.1 + 1));
    let highs = ranges.iter().map(|it| it.0 - 1).chain([LAST]);
    lows.zip(highs).collect()
}
