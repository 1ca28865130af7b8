//! Which value each parameter takes.

use foldhash::HashMap;

use super::tokens::{Class, tokens};
use crate::wire::parameters::Places;

/// Numbers parameters as SQLite does: `?7` says its own, a name keeps the one
/// that it first got, and any other takes the next that is unused.
#[derive(Default)]
pub struct Numbering<'a> {
    named: HashMap<&'a str, usize>,
    unused: usize,
}

impl<'a> Numbering<'a> {
    /// The index, from 0, of the statement's next parameter.
    pub fn index_of(&mut self, parameter: &'a str) -> usize {
        let index = match parameter.starts_with('?') {
            true => index_after('?', parameter).unwrap_or(self.unused),
            false => *self.named.entry(parameter).or_insert(self.unused),
        };
        self.unused = self.unused.max(index.saturating_add(1));
        index
    }
}

/// To SQLite, `$1` and `$2` are names, numbered as they first appear. This says
/// where each of SQLite's parameters finds its value in a list, unless that is
/// at its own index. Among other styles, `$N` only trade places with each other.
pub fn places(sql: &str, names: &[Option<String>]) -> Option<Places> {
    let numbered = |at: usize| index_after('$', names.get(at)?.as_deref()?);
    let own: Vec<usize> = (0..names.len())
        .filter(|&at| numbered(at).is_some())
        .collect();
    if own.iter().all(|&at| numbered(at) == Some(at)) {
        return None;
    }
    let indexes: Vec<usize> = (0..names.len())
        .map(|at| numbered(at).unwrap_or(at))
        .collect();
    let only_trade = own.iter().all(|&at| numbered(indexes[at]).is_some());
    // SQLite makes one parameter of `?1` and a name that came first.
    let is_shared = tokens(sql)
        .filter(|token| token.class == Class::Parameter)
        .filter_map(|token| index_after('?', token.text))
        .any(|at| numbered(at).is_some());
    let length = indexes.iter().max()? + 1;
    (!is_shared && (only_trade || own.len() == names.len())).then_some(Places { indexes, length })
}

fn index_after(prefix: char, name: &str) -> Option<usize> {
    let number: usize = name.strip_prefix(prefix)?.parse().ok()?;
    number.checked_sub(1)
}
