//! A client's stages. A seed has no engine yet, so their I/O runs on threads of its own.

use std::sync::Arc;

use super::open::on_new_thread;
use super::registry::{self, Lookup};
use crate::client::{Payload, Responder};
use crate::driver::{Driver, Tasks};
use crate::files::{Location, Settings, Stage, location, seed, transfer};
use crate::platform::fs;
use crate::protocol::operation::*;
use crate::sqlite::{Limits, Result};
use crate::tuning::BLOB_CHUNK_BYTES;
use crate::wire::bytes::malformed;
use crate::wire::options::{OpenOptions, open_options, optional_text};
use crate::wire::reply::Reply;
use crate::wire::request::Frame;
use crate::writer::require_writable;

/// A client's stages go with it, also if its isolate dies.
#[derive(Default)]
pub struct Stages(Vec<Arc<Stage>>);

impl Stages {
    pub fn handle(
        &mut self,
        driver: &Driver,
        responder: Responder,
        mut frame: Frame<'_>,
        submission: &Arc<Vec<u8>>,
    ) -> Result<()> {
        let body = &mut frame.body;
        match frame.operation {
            // The answer is the stage's number. `beside` is the path that a seed is for.
            NEW_STAGE => {
                let (is_for_write, beside) = (body.flag()?, optional_text(body)?);
                if is_for_write && let Err(error) = require_writable(&responder) {
                    responder.fail(&error);
                } else {
                    let stage = Stage::new(beside);
                    responder.answer(Reply::number(stage.number.into()));
                    self.0.push(stage);
                }
            }
            APPEND_TO_STAGE => {
                let (stage, bytes) = (body.u32()?, Payload::new(submission, body.rest()));
                work_on(stage, driver, responder, move |stage, _| {
                    stage.bytes()?.append(&bytes).map(|()| Reply::done())
                });
            }
            READ_STAGE => {
                let (stage, offset) = (body.u32()?, body.u64()?);
                work_on(stage, driver, responder, move |it, _| read(it, offset));
            }
            DROP_STAGE => {
                let number = body.u32()?;
                let stage = self.0.extract_if(.., |it| it.number == number).next();
                stage.iter().for_each(|it| it.dropped.raise());
                // Closing a large file takes long.
                on_new_thread(driver, responder, move |responder| {
                    drop(stage);
                    responder.answer(Reply::done());
                });
            }
            IS_MISSING => {
                let path = body.text()?.to_owned();
                on_new_thread(driver, responder, move |responder| {
                    let size = location::resolve(&path).map(|path| fs::size(&path));
                    responder.finish(size.map(|it| Reply::number(it.is_none().into())));
                });
            }
            PREPARE_SEED => {
                let (stage, options) = (body.u32()?, Box::new(open_options(body)?));
                responder.client.set_options(options.client);
                work_on(stage, driver, responder, move |stage, limits| {
                    transfer::prepare_seed(seed_settings(&options)?, stage, limits)?;
                    Ok(Reply::done())
                });
            }
            PLACE_SEED => {
                let (stage, path) = (body.u32()?, body.text()?.to_owned());
                work_on(stage, driver, responder, move |stage, limits| {
                    let path = location::resolve(&path)?;
                    let lookup = registry::claim(&path, |it| it.dispatcher().has_clients())?;
                    if let Lookup::Free(_registration) = lookup {
                        seed::place(&stage.settings()?, &path, limits)?;
                    }
                    Ok(Reply::done())
                });
            }
            _ => return Err(malformed()),
        }
        Ok(())
    }
}

fn work_on(
    stage: u32,
    driver: &Driver,
    responder: Responder,
    work: impl FnOnce(&Stage, &Limits) -> Result<Reply<'static>> + Send + 'static,
) {
    on_new_thread(driver, responder, move |responder| {
        let outcome = Stage::find(stage).and_then(|it| work(&it, &it.limits(&responder)));
        responder.finish(outcome);
    });
}

/// Answers with the chunk at `offset`, and whether more follow.
fn read(stage: &Stage, offset: u64) -> Result<Reply<'static>> {
    let bytes = stage.bytes()?;
    let left = bytes.size().saturating_sub(offset);
    let mut chunk = vec![0; left.min(BLOB_CHUNK_BYTES as u64) as usize];
    bytes.read(&mut chunk, offset)?;
    Ok(Reply::rows(chunk.into(), left > BLOB_CHUNK_BYTES as u64))
}

/// The seed of an in-memory database is prepared where it stays.
fn seed_settings(options: &OpenOptions) -> Result<Settings> {
    let location = match options.path {
        Some(_) => Location::spilled()?,
        None => Location::memory()?,
    };
    let mut settings = Settings::new(location, options);
    if let Some(locale) = options.locale()? {
        (settings.locale, settings.is_locale_chosen) = (locale, true);
    }
    Ok(settings)
}
