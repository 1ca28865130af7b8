//! A stage holds a file or a blob on its way in or out, in a spilled database.
//!
//! It is *bytes* at first. A file that has been checked and converted is a *database*, which
//! an engine can open to migrate. Its owner drops it, and that stops the work on it.

use std::sync::{Arc, Weak};

use super::{Location, Settings};
use crate::client::Responder;
use crate::platform::sync::Mutex;
use crate::platform::{IS_WEB, fs};
use crate::sqlite::{Error, Limits, MemoryDatabase, Result, SpillFolder, StopSignal};

type Numbered = (u32, Weak<Stage>);

/// The last number that was given out, and the stages by theirs.
static STAGES: Mutex<(u32, Vec<Numbered>)> = Mutex::new((0, Vec::new()));

pub struct Stage {
    /// Any client can name the stage by this number, which is never 0.
    pub number: u32,
    pub dropped: StopSignal,
    /// A database whose folder can take temporary files, if the system has none.
    beside: Option<Location>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    bytes: Option<Arc<MemoryDatabase>>,
    database: Option<Settings>,
    spill_folder: Option<SpillFolder>,
}

impl Stage {
    /// This does no I/O, so the caller's thread may run it.
    pub fn new(beside: Option<&str>) -> Arc<Self> {
        let (last, stages) = &mut *STAGES.lock();
        // A late request for a stage of another tab's engine must not find one of ours.
        if IS_WEB && *last == 0 {
            *last = fs::random_number();
        }
        *last = *last % u32::MAX + 1;
        let stage = Arc::new(Self {
            number: *last,
            dropped: StopSignal::default(),
            beside: beside.map(|path| Location::File(path.to_owned())),
            state: Mutex::default(),
        });
        stages.retain(|(_, stage)| stage.strong_count() > 0);
        stages.push((stage.number, Arc::downgrade(&stage)));
        stage
    }

    pub fn find(number: u32) -> Result<Arc<Self>> {
        let stages = &STAGES.lock().1;
        let found = stages.iter().find(|(known, _)| *known == number);
        (found.and_then(|(_, stage)| stage.upgrade())).ok_or_else(Error::cancelled)
    }

    pub fn limits(&self, responder: &Responder) -> Limits {
        Limits {
            signals: [&responder.client.gone, &self.dropped].map(|it| Some(it.clone())),
            ..responder.limits()
        }
    }

    pub fn bytes(&self) -> Result<Arc<MemoryDatabase>> {
        let mut state = self.state.lock();
        if let Some(bytes) = &state.bytes {
            return Ok(bytes.clone());
        }
        if let Some(location) = &self.beside {
            state.spill_folder = location.spill_folder()?;
        }
        let bytes = Arc::new(MemoryDatabase::create_spilled()?);
        Ok(state.bytes.insert(bytes).clone())
    }

    pub fn settings(&self) -> Result<Settings> {
        let settings = self.state.lock().database.clone();
        settings.ok_or_else(|| Error::state("The file has not been checked."))
    }

    /// From now on, its bytes are those of this database.
    pub fn set_database(&self, settings: Settings) {
        let mut state = self.state.lock();
        if let Location::Memory(bytes) = &settings.location {
            state.bytes = Some(bytes.clone());
        }
        state.database = Some(settings);
    }
}
