//! Opening and deleting, each on a thread of its own, since no engine exists yet.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use super::connect::{Access, Settings};
use super::location::{self, Location, REKEY_SUFFIX};
use super::registry::{self, Claim, Registration};
use crate::engine::job::{Job, Origin, Write};
use crate::engine::writer::Writer;
use crate::engine::{Engine, worker};
use crate::platform::sync::Mutex;
use crate::platform::threads;
use crate::sqlite::{Error, Result, sys};
use crate::wire::reply::Reply;
use crate::wire::request::OpenOptions;

/// The engine that a client has joined. Whoever takes it out has to leave it.
pub type Membership = Arc<Mutex<Option<Arc<Engine>>>>;

pub fn open(origin: Origin, options: Box<OpenOptions>, membership: Membership) {
    on_new_thread(origin, move |origin| {
        let mut founded = None;
        // After a panic, the origin answers as it drops, and the engine still needs its worker.
        let _ = catch_unwind(AssertUnwindSafe(|| match find_engine(&origin, &options) {
            Ok((engine, is_new)) => {
                founded = is_new.then(|| engine.clone());
                admit(origin, &options, &engine, is_new, &membership);
            }
            Err(error) => origin.fail(&error),
        }));
        drop((options, membership));
        if let Some(engine) = founded {
            worker::work(&engine);
        }
    });
}

pub fn delete(origin: Origin, path: String) {
    on_new_thread(origin, move |origin| {
        // Where there is no folder, there is nothing to delete.
        if Path::new(&path)
            .parent()
            .is_some_and(|folder| matches!(folder.try_exists(), Ok(false)))
        {
            return origin.answer(Reply::done());
        }
        let deleted = location::resolve(&path).and_then(|path| {
            let _registration = registry::claim_unused(&path, "delete")?;
            location::require_unlocked(&path, "delete")?;
            location::remove_database(&path)
        });
        origin.finish(deleted.map(|()| Reply::done()));
    });
}

fn on_new_thread(origin: Origin, work: impl FnOnce(Origin) + Send + 'static) {
    // Shared, to be able to answer if the thread cannot start.
    let shared = Arc::new(Mutex::new(Some(origin)));
    let theirs = shared.clone();
    let started = threads::spawn(move || {
        let origin = theirs.lock().take();
        origin.map(work);
    });
    if let Err(error) = started
        && let Some(origin) = shared.lock().take()
    {
        origin.fail(&Error::sqlite(
            sys::SQLITE_NOMEM,
            format!("Cannot start a thread: {error}."),
        ));
    }
}

/// Joins the file's engine, or founds it; says which.
fn find_engine(origin: &Origin, options: &OpenOptions) -> Result<(Arc<Engine>, bool)> {
    let Some(path) = &options.path else {
        return Ok((found(origin, options, Location::memory()?, None)?, true));
    };
    let path = location::resolve(path)?;
    match registry::claim(&path, |engine| engine.board.join())? {
        Claim::InUse(engine) => Ok((engine, false)),
        Claim::Free(registration) => Ok((
            found(origin, options, Location::File(path), Some(registration))?,
            true,
        )),
    }
}

fn found(
    origin: &Origin,
    options: &OpenOptions,
    location: Location,
    registration: Option<Registration>,
) -> Result<Arc<Engine>> {
    // A new in-memory database has to be created before it can be read.
    let is_read_only = options.is_read_only && registration.is_some();
    let mut settings = Settings {
        location,
        file: None,
        access: if is_read_only {
            Access::ReadOnly
        } else {
            Access::ReadWrite
        },
        given_key: options.key.clone(),
        key: options.key.clone(),
        is_fully_durable: options.is_fully_durable,
        setup: options.setup.clone(),
        extensions: options.extensions.clone(),
    };
    let writer = Writer::new(settings.connect_first(&origin.limits(), options.newest_version)?)?;
    if let Location::File(path) = &settings.location
        && !is_read_only
        && location::size(&format!("{path}{REKEY_SUFFIX}")).is_some()
    {
        // A rekey was killed. One that still ran would have locked us out.
        location::remove_files(&format!("{path}{REKEY_SUFFIX}"))?;
    }
    Ok(Engine::start(
        settings,
        writer,
        registration,
        options.readers as usize,
    ))
}

/// Answers the request to open, for a client that `engine` already counts.
fn admit(
    origin: Origin,
    options: &OpenOptions,
    engine: &Arc<Engine>,
    is_founder: bool,
    membership: &Membership,
) {
    // Held until a new writer is queued, so that no other opener's write precedes it.
    let mut settings = engine.settings.lock();
    let writer = if is_founder {
        Ok(None)
    } else {
        reconcile(&origin, options, &mut settings)
    };
    let mut member = membership.lock();
    let client = origin.client.clone();
    if writer.is_ok() && !client.gone.is_raised() {
        *member = Some(engine.clone());
    }
    let has_joined = member.is_some();
    drop(member);
    match writer {
        Ok(Some(writer)) => {
            engine.submit(|queues| {
                queues.readers.allow(options.readers as usize);
                queues.push_write(Job {
                    origin,
                    work: Write::Adopt(Box::new(writer)),
                })
            });
        }
        Ok(None) => {
            engine.submit(|queues| queues.readers.allow(options.readers as usize));
            origin.answer(engine.opened());
        }
        Err(error) => {
            // Leave first, so that the caller finds the file as free as it was.
            engine.leave(&client, None);
            return origin.fail(&error);
        }
    }
    if !has_joined {
        engine.leave(&client, None);
    }
}

/// Checks a later opener's options. If it is the first to write, opens a writer.
fn reconcile(
    origin: &Origin,
    options: &OpenOptions,
    settings: &mut Arc<Settings>,
) -> Result<Option<Writer>> {
    let is_first_to_write = !options.is_read_only && settings.access != Access::ReadWrite;
    let chooses_durability = !options.is_read_only && !is_first_to_write;
    let conflicts = [
        ("`encryption` key", options.key != settings.given_key),
        (
            "`durability`",
            chooses_durability && options.is_fully_durable != settings.is_fully_durable,
        ),
        (
            "`setup`",
            !options.setup.is_empty() && options.setup != settings.setup,
        ),
        (
            "list of `extensions`",
            !options.extensions.is_empty() && options.extensions != settings.extensions,
        ),
        (
            "`readOnly`",
            is_first_to_write && settings.access == Access::Unlocked,
        ),
    ];
    if let Some((option, _)) = conflicts.iter().find(|(_, is_conflict)| *is_conflict) {
        let name = settings.location.name();
        let message = format!("{name} is already open in this process, with a different {option}.");
        return Err(Error::sqlite(sys::SQLITE_CANTOPEN, message));
    }
    if !is_first_to_write {
        return Ok(None);
    }
    let mut writable = Settings {
        access: Access::ReadWrite,
        is_fully_durable: options.is_fully_durable,
        ..Settings::clone(settings)
    };
    let writer = Writer::new(writable.connect_first(&origin.limits(), options.newest_version)?)?;
    *settings = Arc::new(writable);
    Ok(Some(writer))
}
