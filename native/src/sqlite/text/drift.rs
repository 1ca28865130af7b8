//! The functions that drift's SQL calls, and that its files may name in a default or a trigger.

use super::standard::unusable_pattern;
use crate::sqlite::functions::{Invocation, PURE};
use crate::sqlite::{Connection, Result, Value, sys, time};
use crate::text::{DartPattern, Flags};

impl Connection {
    pub(super) fn add_drift_functions(&self) -> Result<()> {
        self.add_function(c"regexp_moor_ffi", 3, PURE, regexp)?;
        self.add_function(c"moor_contains", 2, PURE, contains)?;
        self.add_function(c"moor_contains", 3, PURE, contains)?;
        // The clock is not deterministic, so a live query that reads it is never patched.
        let clock = |call: Invocation| call.answer(Value::Integer(time::unix_millis()));
        let flags = PURE & !sys::SQLITE_DETERMINISTIC;
        self.add_function(c"current_time_millis", 0, flags, clock)
    }

    /// Replaces those of SQLite's functions that drift computes in Dart, with other answers.
    pub(in crate::sqlite) fn use_dart_functions(&self) -> Result<()> {
        self.add_function(c"pow", 2, PURE, power)?;
        self.add_function(c"power", 2, PURE, power)?;
        self.add_function(c"regexp", 2, PURE, regexp)
    }
}

fn contains(call: Invocation) -> Result<()> {
    // Dart goes letter by letter: a final sigma is no special case, and İ is i.
    let lower = |text: &str| -> String {
        let letters = text.chars().filter_map(|it| it.to_lowercase().next());
        letters.collect()
    };
    match (call.text(0), call.text(1), call.integer(2)) {
        (Some(text), Some(part), 1) => call.answer(text.contains(&*part)),
        (Some(text), Some(part), _) => call.answer(lower(&text).contains(&lower(&part))),
        _ => Ok(()),
    }
}

fn regexp(call: Invocation<DartPattern>) -> Result<()> {
    let (Some(source), Some(text)) = (call.text(0), call.text(1)) else {
        return Ok(());
    };
    let flags = Flags(call.integer(2));
    let compile = || DartPattern::new(&source, flags).map_err(unusable_pattern);
    call.answer_with_kept(
        |it| it.flags == flags,
        compile,
        |it| Ok(it.is_match(&text).into()),
    )
}

/// As in Dart, a power of integers is an integer, which wraps around.
fn power(call: Invocation) -> Result<()> {
    let real = |value| match value {
        Value::Real(real) => Some(real),
        other => other.integer().map(|it| it as f64),
    };
    match (call.number(0), call.number(1)) {
        (Value::Integer(base), Value::Integer(exponent @ 0..)) => {
            // `wrapping_pow` takes 32 bits of an exponent at a time.
            let per_high_unit = base.wrapping_pow(1 << 16).wrapping_pow(1 << 16);
            let high = per_high_unit.wrapping_pow((exponent >> 32) as u32);
            let low = base.wrapping_pow(exponent as u32);
            call.answer(Value::Integer(high.wrapping_mul(low)))
        }
        (base, exponent) => match real(base).zip(real(exponent)) {
            Some((base, exponent)) => call.answer(Value::Real(base.powf(exponent))),
            None => Ok(()),
        },
    }
}
