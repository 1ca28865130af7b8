//! Splits SQL as SQLite's tokenizer does, as far as classifying it needs.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A keyword, a bare name or a number.
    Word,
    /// A string or a quoted name.
    Quoted,
    Parameter,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    /// Whether this is the given keyword or symbol.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    /// As [`Self::is_any`], for names, which may be in quotes.
    pub fn names_any(&self, names: &[&str]) -> bool {
        let name = self.name();
        names.iter().any(|known| name.eq_ignore_ascii_case(known))
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// The text without its quotes.
    pub fn name(&self) -> Cow<'a, str> {
        unquote(self.text)
    }
}

/// Strips the quotes of a name or a string, if it has any.
pub fn unquote(text: &str) -> Cow<'_, str> {
    match text.split_at_checked(1) {
        Some(("[", rest)) => rest.strip_suffix(']').unwrap_or(rest).into(),
        Some((quote @ ("'" | "\"" | "`"), rest)) => {
            let inside = rest.strip_suffix(quote).unwrap_or(rest);
            inside.replace(&quote.repeat(2), quote).into()
        }
        _ => text.into(),
    }
}

/// The tokens of some SQL, without white space and comments.
#[derive(Clone)]
pub struct Tokens<'a> {
    sql: &'a str,
    position: usize,
}

pub fn tokens(sql: &str) -> Tokens<'_> {
    Tokens { sql, position: 0 }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let start = self.position;
            let rest = &self.sql[start..];
            let through = |end: &str, from: usize| {
                rest[from..]
                    .find(end)
                    .map_or(rest.len(), |at| from + at + end.len())
            };
            let (class, length) = match rest.as_bytes() {
                [] => return None,
                [b' ' | b'\t'..=b'\r', ..] => (None, 1),
                [0xef, 0xbb, 0xbf, ..] => (None, 3),
                [b'-', b'-', ..] => (None, through("\n", 2)),
                [b'/', b'*', ..] => (None, through("*/", 2)),
                [b'[', ..] => (Some(Class::Quoted), through("]", 1)),
                [b'\'' | b'"' | b'`', ..] => {
                    let (quote, mut end) = (&rest[..1], 0);
                    while rest[end..].starts_with(quote) {
                        end = through(quote, end + 1);
                    }
                    (Some(Class::Quoted), end)
                }
                [b'?', after @ ..] => {
                    let digits = after.iter().take_while(|it| it.is_ascii_digit());
                    (Some(Class::Parameter), 1 + digits.count())
                }
                [b':' | b'@' | b'$' | b'#', after @ ..] => {
                    (Some(Class::Parameter), 1 + word_length(after))
                }
                bytes => match word_length(bytes) {
                    0 => (Some(Class::Symbol), 1),
                    length => (Some(Class::Word), length),
                },
            };
            self.position += length;
            if let Some(class) = class {
                return Some(Token {
                    class,
                    text: &rest[..length],
                    start,
                });
            }
        }
    }
}

fn word_length(bytes: &[u8]) -> usize {
    let is_in_word =
        |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    bytes.iter().take_while(is_in_word).count()
}

/// The first statement of `sql` with its `;`, and where it starts.
pub fn first_statement(sql: &str) -> Option<(usize, &str)> {
    let mut tokens = tokens(sql).skip_while(|token| token.is(";")).peekable();
    let start = tokens.peek()?.start;
    let preamble = ["EXPLAIN", "QUERY", "PLAN", "CREATE", "TEMP", "TEMPORARY"];
    let is_trigger = tokens.clone().find(|token| !token.is_any(&preamble));
    // A trigger's body holds statements of its own, and ends at `; END ;`.
    let ending: &[&str] = if is_trigger.is_some_and(|token| token.is("TRIGGER")) {
        &[";", "END", ";"]
    } else {
        &[";"]
    };
    let mut matched = 0;
    for token in tokens {
        matched = if token.is(ending[matched]) {
            matched + 1
        } else {
            token.is(";").into()
        };
        if matched == ending.len() {
            return Some((start, &sql[start..token.end()]));
        }
    }
    Some((start, &sql[start..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn semicolons_in_strings_names_and_comments_end_nothing() {
        let sql = "\u{feff} -- a;\n; SELECT 'a;''', \"b;\", [c;], `d;` /* ; */; SELECT 2";
        let expected = "SELECT 'a;''', \"b;\", [c;], `d;` /* ; */;";
        assert_eq!(first_statement(sql), Some((12, expected)));
    }

    #[test]
    fn a_trigger_is_one_statement() {
        let trigger = "create temp trigger x after insert on t begin \
                       select case 1 when 1 then 2 end; delete from u; end;";
        assert_eq!(
            first_statement(&format!("{trigger} select 1")),
            Some((0, trigger))
        );
    }

    #[test]
    fn unfinished_text_ends_at_the_end() {
        for sql in [
            "select 'é",
            "select [é",
            "select 1 /* é",
            "select '",
            "select ''",
        ] {
            assert_eq!(first_statement(sql), Some((0, sql)));
        }
        assert_eq!(first_statement(" ; /* only */ -- comments"), None);
    }
}
