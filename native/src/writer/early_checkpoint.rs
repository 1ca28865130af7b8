//! A checkpoint on a connection of its own, so that no write waits for the disk.
//!
//! The writer *asks* for one, a chore *runs* it, and the writer *calls it off* before
//! anything that a second checkpointer could make fail.

use crate::context::Context;
use crate::platform::sync::Mutex;
use crate::sqlite::{Checkpoint, Limits};

/// Holds whether one is wanted, and is locked for as long as one runs.
#[derive(Default)]
pub struct EarlyCheckpoint(Mutex<bool>);

impl EarlyCheckpoint {
    /// Returns false if one is running.
    pub fn ask(&self) -> bool {
        self.0.try_lock().map(|mut it| *it = true).is_some()
    }

    /// Waits for one that is running. Returns true if one had yet to start.
    pub fn call_off(&self) -> bool {
        std::mem::take(&mut *self.0.lock())
    }

    /// An error loses nothing, since the writer makes the next attempt itself.
    pub fn run(&self, context: &Context) {
        // This comes before the lock, since a rekey holds the settings while it calls this off.
        let settings = context.current_settings();
        let mut is_wanted = self.0.lock();
        if std::mem::take(&mut *is_wanted)
            && let Ok(runner) = settings.connect_bare(&Limits::default())
        {
            let _ = (runner.connection).checkpoint(Some(c"main"), Checkpoint::Passive);
        }
    }
}
