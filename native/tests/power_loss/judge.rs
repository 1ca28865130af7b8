//! Opens what a power cut left, and compares it with what callers were promised.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::hash::BuildHasher;

use livelite::sqlite::Error;
use livelite::sqlite::sys::SQLITE_NOTADB;
use tempfile::TempDir;

use crate::disk::Image;
use crate::state::State;
use crate::support::client::Key;

type Files<'a> = [(&'a String, &'a Vec<u8>)];

#[derive(Default)]
pub struct Judge {
    histories: BTreeMap<&'static str, History>,
    /// Many cuts leave the same files, which are opened once.
    seen: HashSet<u64>,
    pub has_seen_a_loss: bool,
}

/// The states that a database was asked to take, in order.
struct History {
    states: Vec<State>,
    promised: usize,
}

impl Judge {
    pub fn asked(&mut self, name: &'static str, state: State) {
        let new = History {
            states: vec![State::Absent],
            promised: 0,
        };
        self.histories.entry(name).or_insert(new).states.push(state);
    }

    pub fn promised(&mut self, name: &str, state: usize) {
        self.histories.get_mut(name).unwrap().promised = state;
    }

    pub fn images(&self) -> usize {
        self.seen.len()
    }

    /// Each database has to be in its promised state, or in a later one.
    pub fn check(&mut self, image: &Image) -> Result<(), String> {
        for (name, history) in &self.histories {
            let files: Vec<_> = image
                .iter()
                .filter(|(file, _)| file.starts_with(name))
                .collect();
            let allowed = &history.states[history.promised..];
            let mut keys: Vec<_> = allowed.iter().filter_map(|state| state.key()).collect();
            keys.dedup();
            let case = (name, history.promised, keys.len(), &files);
            if !self.seen.insert(self.seen.hasher().hash_one(case)) {
                continue;
            }
            // In both orders, since an open with the wrong key must do no harm.
            for _ in 0..keys.len().clamp(1, 2) {
                let state = recover(name, &files, &keys, allowed)?;
                self.has_seen_a_loss |= allowed.last() != Some(&state);
                keys.reverse();
            }
        }
        Ok(())
    }
}

/// Tries each key, as an app does after a rekey was cut short. Just one may fit.
fn recover(
    name: &str,
    files: &Files<'_>,
    keys: &[Key],
    allowed: &[State],
) -> Result<State, String> {
    let folder = TempDir::new().unwrap();
    for (file, bytes) in files {
        fs::write(folder.path().join(file), bytes).unwrap();
    }
    let path = folder.path().join(name);
    let read = |&key| State::read(path.to_str().unwrap(), key);
    let mut outcomes: Vec<_> = match path.exists() {
        true => keys.iter().map(read).collect(),
        false => vec![Ok(State::Absent)],
    };
    let is_wrong_key = |error: &Error| error.code() == SQLITE_NOTADB;
    outcomes.retain(|outcome| !outcome.as_ref().is_err_and(is_wrong_key));
    let flaw = match &outcomes[..] {
        [Ok(state)] if allowed.contains(state) => return Ok(*state),
        [Ok(state)] => format!("holds {state:?}, which is lost data or was never committed"),
        [] => "opens with no key".into(),
        _ => format!("gives {outcomes:?}"),
    };
    let sizes: Vec<_> = files
        .iter()
        .map(|(file, bytes)| (file, bytes.len()))
        .collect();
    Err(format!("{name} {flaw}.\nFiles: {sizes:?}"))
}
