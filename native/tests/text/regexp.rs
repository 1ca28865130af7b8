use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use livelite::sqlite::{Connection, Result, Value, sys};

use crate::Dice;

unsafe extern "C" {
    fn sqlite3_regexp_init(
        db: *mut sys::sqlite3,
        message: *mut *mut c_char,
        api: *const c_void,
    ) -> c_int;
}

fn answers(connection: &Connection, pattern: &[u8], texts: &str) -> Result<Vec<Option<i64>>> {
    let sql = format!("SELECT column1 REGEXP ? FROM {texts}");
    connection.query(&sql, &[Value::Text(pattern)], |row| row.get(0).integer())
}

#[test]
fn what_sqlite_accepts_keeps_its_answers() {
    let [ours, theirs] = [(); 2].map(|()| Connection::open_scratch().unwrap());
    // SAFETY: the connection is open, and the built-in extension uses neither pointer.
    let code = unsafe { sqlite3_regexp_init(theirs.raw(), ptr::null_mut(), ptr::null()) };
    assert_eq!(code, 0);
    let syntax = r"a a b A é 北 1 , - : i . .* * + ? | ( ( ) ) (?i) (?: [ [^ ] [a-c] [^a] [a-] []] ^ $ { } {2} {,2} {1,2} {2,} \ \b \d \w \W \s \n \x41 \u00e9 \. \- \/";
    let mut syntax: Vec<_> = syntax.split(' ').map(str::as_bytes).collect();
    let mut letters: Vec<_> = "a|a|b|c|A|é|É|北|1|-|]|.| |\n"
        .split('|')
        .map(str::as_bytes)
        .collect();
    for pieces in [&mut syntax, &mut letters] {
        pieces.extend([b"\0" as &[u8], b"\xe4\xb8"]);
    }
    let mut dice = Dice(7);
    let texts: Vec<_> = (0..40).map(|_| dice.text(&letters, 5)).collect();
    for connection in [&ours, &theirs] {
        connection
            .execute("CREATE TABLE t(column1); INSERT INTO t VALUES (NULL), (11), (1.5), (x'61')")
            .unwrap();
        for text in &texts {
            connection
                .query("INSERT INTO t VALUES (?)", &[Value::Text(text)], |_| ())
                .unwrap();
        }
    }
    let (mut telling, mut new) = (0, 0);
    for _ in 0..30_000 {
        let pattern = dice.text(&syntax, 7);
        match (
            answers(&theirs, &pattern, "t"),
            answers(&ours, &pattern, "t"),
        ) {
            (Ok(expected), actual) => {
                telling += usize::from(expected.contains(&Some(0)) && expected.contains(&Some(1)));
                assert_eq!(actual.ok(), Some(expected), "{}", pattern.escape_ascii());
            }
            (Err(_), Ok(_)) => new += 1,
            (Err(_), Err(error)) => {
                assert!(error.message.starts_with("The REGEXP pattern is malformed"))
            }
        }
    }
    assert!(telling > 3000 && new > 1000, "{telling} {new}");
}

#[test]
fn takes_what_sqlite_refuses() {
    let connection = Connection::open_scratch().unwrap();
    for (pattern, hit, miss) in [
        ("(?i)hello", "HeLLo", "hell"),
        ("(?i)^мир$", "МиР", "мира"),
        ("(?i)^σ+$", "Σσς", "s"),
        ("(?i)^ǆ$", "ǅ", "d"),
        ("(?i)𞥃", "𞤡", "𞤠"),
        (r"(?i)\u00e9\x{44f}\xe0", "ÉЯÀ", "eяa"),
        ("(?i)^[а-я-]+$", "ДА-нет", "Ё"),
        ("(?i)^[^а-я]$", "z", "Я"),
        (r"(?i)^[]\]é[:digit:]]+$", "]É1", "e"),
        ("(?i:я)я", "Яя", "ЯЯ"),
        ("((?i)я)я", "Яя", "ЯЯ"),
        ("(?i)(я)(?-i)я", "Яя", "ЯЯ"),
        ("(?i)(?<имя>я)я", "ЯЯ", "Я"),
        (r"(?i)\(я\)\[я", "(Я)[Я", "ЯЯ"),
        ("^(?:ab)+$", "abab", "aba"),
        (r"^[\d\s]+$", "1 2", "1a"),
        (r"^[^\d]$", "é", "1"),
        ("^a{2,}$", "aaa", "a"),
        ("^(?:a){,2}$", "aa", "aaa"),
        ("(?:a).b", "a\nb", "ab"),
        ("(?:a)$", "a", "a\n"),
        ("(?m)^b$", "a\nb\nc", "ab"),
        (r"a\/b", "a/b", "ab"),
    ] {
        let texts = format!("(VALUES ('{hit}'), ('{miss}'), (NULL))");
        let answers = answers(&connection, pattern.as_bytes(), &texts);
        assert_eq!(
            answers.expect(pattern),
            [Some(1), Some(0), None],
            "{pattern}"
        );
    }
}

/// An engine that backtracks would never finish these.
#[test]
fn time_is_linear() {
    let connection = Connection::open_scratch().unwrap();
    for pattern in ["^(a+)+b", "^(?:a+)+b", "(?i)(a|aa|я)*b", r"([\w]*)*[\d]"] {
        let answers = answers(
            &connection,
            pattern.as_bytes(),
            "(VALUES (printf('%.100000c', 'a')))",
        );
        assert_eq!(answers.unwrap(), [Some(0)]);
    }
}
