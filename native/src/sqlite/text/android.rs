//! The functions that Android's SQLite takes from ICU, so that they know the case of every letter.

use super::standard::unusable_pattern;
use crate::sqlite::functions::{Invocation, PURE, failure};
use crate::sqlite::{Connection, Result, Value};
use crate::text::{Pattern, is_like};

impl Connection {
    pub(in crate::sqlite) fn use_android_functions(&self) -> Result<()> {
        self.add_function(c"lower", 1, PURE, |call| {
            change_case(call, str::to_lowercase)
        })?;
        self.add_function(c"upper", 1, PURE, |call| {
            change_case(call, str::to_uppercase)
        })?;
        self.add_function(c"like", 2, PURE, like)?;
        self.add_function(c"like", 3, PURE, like)?;
        self.add_function(c"regexp", 2, PURE, regexp)
    }
}

fn change_case(call: Invocation, change: impl Fn(&str) -> String) -> Result<()> {
    let changed = call.text(0).map(|text| change(&text));
    call.answer(changed.as_deref().map_or(Value::Null, Value::from))
}

fn like(call: Invocation) -> Result<()> {
    let (Some(pattern), Some(text)) = (call.text(0), call.text(1)) else {
        return Ok(());
    };
    if pattern.len() > call.pattern_limit() {
        return Err(failure("LIKE or GLOB pattern too complex"));
    }
    let escape = match (call.count() == 3).then(|| call.text(2)) {
        None => None,
        Some(None) => return Ok(()),
        Some(Some(given)) if given.chars().count() == 1 => given.chars().next(),
        Some(Some(_)) => return Err(failure("ESCAPE expression must be a single character")),
    };
    call.answer(is_like(&pattern, &text, escape))
}

/// ICU's pattern has to match the whole text, and its `.` is no line end.
fn regexp(call: Invocation<Pattern>) -> Result<()> {
    let (Some(source), Some(text)) = (call.text(0), call.text(1)) else {
        return Ok(());
    };
    let compile = || Pattern::new(&format!("^(?-s:{source})$")).map_err(unusable_pattern);
    call.answer_with_kept(|_| true, compile, |it| Ok(it.is_match(&text).into()))
}
