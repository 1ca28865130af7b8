//! Routes a client's requests into the scheduler's queues. This may run on the
//! caller's thread, so it does no SQL and no I/O, and holds no lock for long.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use zeroize::Zeroize;

use super::Engine;
use super::open::{self, Membership};
use super::stages::Stages;
use super::tasks::answer_after_scope;
use crate::client::{Call, Client, Job, Payload, Responder, Session, SessionCall, Ticket};
use crate::driver::{Driver, Inlet, Tasks};
use crate::exec::{BlobRead, BlobWrite, Read, Reopening, Work, Write};
use crate::platform::IS_WEB;
use crate::protocol::request_flag::{BESIDE_TRANSACTION, CANCELLABLE, ON_READER};
use crate::reader::LoneRead;
use crate::scheduler::Chore;
use crate::sql::Sql;
use crate::sqlite::{Error, Result};
use crate::subscriptions::{Definition, Listen, StreamRequest};
use crate::tuning::SPENT_BUFFERS;
use crate::wire::bytes::{Decoder, malformed, try_copy};
use crate::wire::reply::Reply;
use crate::wire::request::{self, Frame, Request};
use crate::wire::transfer::Copying;

pub struct Router {
    driver: Driver,
    inlet: Weak<dyn Inlet>,
    client: Arc<Client>,
    membership: Membership,
    /// A copy of the membership, once there is one.
    engine: Option<Arc<Engine>>,
    statements: Vec<Option<Arc<Sql>>>,
    tickets: HashMap<u32, Weak<Ticket>>,
    sessions: foldhash::HashMap<u32, Arc<Session>>,
    stages: Stages,
    /// Requests gather here, so that a burst reaches the scheduler whole.
    routed: Vec<Routed>,
    /// The latest submissions, oldest first.
    spent: VecDeque<Arc<Vec<u8>>>,
}

enum Routed {
    Writer(Job<Work>),
    Read(LoneRead),
    Pinned(Job<Read>),
    Streams(StreamRequest),
    Chore(Chore),
    Backup(Job<Copying>),
}

impl Router {
    pub fn new(client: Arc<Client>, inlet: Weak<dyn Inlet>, driver: Driver) -> Self {
        Self {
            driver,
            inlet,
            client,
            membership: Membership::default(),
            engine: None,
            statements: Vec::new(),
            tickets: HashMap::new(),
            sessions: foldhash::HashMap::default(),
            stages: Stages::default(),
            routed: Vec::new(),
            spent: VecDeque::new(),
        }
    }

    pub fn submit(&mut self, frames: Vec<u8>) -> Result<()> {
        self.route_all(&mut Arc::new(frames))
    }

    /// As [`Self::submit`], into a buffer that the workers are done with. Memory
    /// that one thread allocates and another frees is slow in most allocators.
    pub fn submit_copy(&mut self, frames: &[u8]) -> Result<()> {
        let mut submission = self
            .spent
            .pop_front_if(|oldest| Arc::get_mut(oldest).is_some())
            .unwrap_or_default();
        let bytes = Arc::get_mut(&mut submission).expect("nothing shares it");
        bytes.clear();
        bytes.try_reserve(frames.len())?;
        bytes.extend_from_slice(frames);
        let outcome = self.route_all(&mut submission);
        self.spent
            .drain(..self.spent.len().saturating_sub(SPENT_BUFFERS - 1));
        self.spent.push_back(submission);
        outcome
    }

    fn route_all(&mut self, submission: &mut Arc<Vec<u8>>) -> Result<()> {
        if self.engine.is_none() {
            self.engine = self.membership.lock().clone();
        }
        let (mut frames, mut has_key, mut outcome) = (Decoder::new(submission), false, Ok(()));
        while !frames.is_empty() && outcome.is_ok() {
            outcome = request::decode(&mut frames).and_then(|frame| {
                has_key |= frame.request.may_hold_key();
                self.route(frame, submission)
            });
        }
        self.queue_routed();
        // A key is submitted alone, so no job shares these bytes.
        if has_key && let Some(bytes) = Arc::get_mut(submission) {
            bytes.zeroize();
        }
        outcome
    }

    fn queue_routed(&mut self) {
        let Some(engine) = self.engine.as_ref().filter(|_| !self.routed.is_empty()) else {
            return;
        };
        let mut too_late = Vec::new();
        engine.dispatcher().submit_from(&self.inlet, |scheduler| {
            for routed in self.routed.drain(..) {
                match routed {
                    Routed::Writer(job) => scheduler.push_write(job),
                    Routed::Read(read) => scheduler.readers.push(read),
                    Routed::Pinned(job) => too_late.extend(scheduler.readers.push_pinned(job)),
                    Routed::Streams(request) => scheduler.push_stream_request(request),
                    Routed::Chore(chore) => scheduler.push_chore(chore),
                    Routed::Backup(job) => scheduler.push_backup(job),
                }
            }
        });
        too_late.into_iter().for_each(answer_after_scope);
    }

    fn route(&mut self, frame: Frame<'_>, submission: &Arc<Vec<u8>>) -> Result<()> {
        let Frame {
            flags,
            id,
            mut scope,
            request,
        } = frame;
        let payload = |part: &[u8]| {
            let start = part.as_ptr().addr() - submission.as_ptr().addr();
            Payload {
                submission: submission.clone(),
                range: start..start + part.len(),
            }
        };
        let call = |call: request::EncodedCall<'_>| -> Result<Call> {
            Ok(Call {
                sql: self.statement(call.slot)?,
                parameters: payload(call.parameters),
            })
        };
        let work = match request {
            Request::Select(select, format) => Work::Read(Read::Select(call(select)?, format)),
            Request::Explain(query) => Work::Read(Read::Explain(call(query)?)),
            Request::OpenCursor {
                call: select,
                rows_per_chunk,
            } => Work::Read(Read::OpenCursor {
                call: call(select)?,
                rows_per_chunk,
            }),
            Request::NextChunk { cursor } => Work::Read(Read::NextChunk { cursor }),
            Request::CloseCursor { cursor } => Work::Read(Read::CloseCursor { cursor }),
            Request::BeginSnapshot => Work::Read(Read::BeginSnapshot),
            Request::EndSnapshot => Work::Read(Read::EndSnapshot),
            Request::BeginWatchRun { watcher } => Work::Read(Read::BeginWatchRun { watcher }),
            Request::EndWatchRun { has_thrown } => Work::Read(Read::EndWatchRun { has_thrown }),
            Request::Execute(write) => Work::Write(Write::Execute(call(write)?)),
            Request::Batch {
                call: write,
                is_whole,
            } => Work::Write(Write::Batch {
                call: call(write)?,
                is_whole,
            }),
            Request::Script(text) => Work::Write(Write::Script(payload(text))),
            Request::Control(control) => Work::Write(Write::Control(control)),
            Request::Refresh => Work::Write(Write::Refresh),
            Request::Checkpoint => Work::Write(Write::Checkpoint),
            Request::ReleaseMemory => Work::Write(Write::ReleaseMemory),
            Request::OpenBlob(address, range) => {
                Work::Read(Read::OpenBlob(Box::new(BlobRead::new(address, range))))
            }
            Request::WriteBlob(address, stage, bytes) => {
                let bytes = payload(bytes);
                Work::Write(Write::Blob(Box::new(BlobWrite {
                    address,
                    stage,
                    bytes,
                })))
            }
            Request::Restore(stage) => Work::Write(Write::Restore(stage)),
            Request::Stage(request) => {
                let responder = Responder::new(self.client.clone(), id, 0);
                self.stages
                    .handle(&self.driver, responder, request, payload);
                return Ok(());
            }
            Request::Rekey(key) => Work::Reopen(Reopening::Key(key)),
            Request::SetLocale(name) => Work::Reopen(Reopening::Locale(name.to_owned())),
            Request::Run(any, place) => {
                let call = call(any)?;
                let session = self.sessions.entry(std::mem::take(&mut scope)).or_default();
                Work::Session(SessionCall::new(session.clone(), call, place))
            }
            other => return self.handle(other, id, flags),
        };
        let mut responder = Responder::new(self.client.clone(), id, scope);
        if self.engine.is_none() {
            responder.fail(&Error::closed());
            return Ok(());
        }
        responder.is_beside_transaction = flags & BESIDE_TRANSACTION != 0;
        if flags & CANCELLABLE != 0 {
            self.remember_ticket(id, responder.make_cancellable());
        }
        self.routed.push(match work {
            Work::Read(work) if scope == 0 => Routed::Read(LoneRead::Job(Job { responder, work })),
            Work::Read(work) if flags & ON_READER != 0 => Routed::Pinned(Job { responder, work }),
            work => Routed::Writer(Job { responder, work }),
        });
        Ok(())
    }

    /// Handles a request that is no job for a connection.
    fn handle(&mut self, request: Request<'_>, id: u32, flags: u8) -> Result<()> {
        let client = &self.client;
        let (responder, listener) = (|| Responder::new(client.clone(), id, 0), (client.id(), id));
        match (request, &self.engine) {
            (Request::Define { slot, sql }, _) => {
                self.statements
                    .resize(self.statements.len().max(slot + 1), None);
                self.statements[slot] = Some(Arc::new(Sql::new(sql)));
            }
            (Request::Cancel, _) => {
                let ticket = self.tickets.get(&id).and_then(Weak::upgrade);
                if ticket.is_some_and(|ticket| ticket.cancel()) {
                    client.mailbox.send(id, Reply::failed(&Error::cancelled()));
                }
            }
            (Request::EndSession, _) => drop(self.sessions.remove(&id)),
            (Request::Open(options, stage), None) => {
                client.set_options(options.client);
                open::open(
                    &self.driver,
                    responder(),
                    options,
                    stage,
                    self.membership.clone(),
                );
            }
            (Request::Delete { path }, _) => {
                open::delete(&self.driver, responder(), path.to_owned())
            }
            (Request::Close, _) => {
                let responder = responder();
                self.queue_routed();
                self.leave(Some(responder));
            }
            (Request::Listen { call, kind }, Some(_)) => {
                let listen = Listen {
                    client: client.clone(),
                    id,
                    definition: Definition {
                        sql: self.statement(call.slot)?,
                        parameters: try_copy(call.parameters)?,
                    },
                    kind,
                    is_beside_transaction: flags & BESIDE_TRANSACTION != 0,
                };
                self.routed
                    .push(Routed::Streams(StreamRequest::Listen(Box::new(listen))));
            }
            // Done here if the lock is free, which saves waking a worker.
            (Request::Acknowledge { was_delivered }, Some(engine)) => {
                let (subscriptions, key) = (&engine.context.subscriptions, listener);
                let routed = match subscriptions.try_acknowledge(key, was_delivered) {
                    Some(missed) => missed.map(|it| Routed::Chore(Chore::Deliver(Box::new(it)))),
                    None => Some(Routed::Streams(StreamRequest::Acknowledge {
                        key,
                        was_delivered,
                    })),
                };
                self.routed.extend(routed);
            }
            (Request::Unlisten, Some(engine)) => {
                // The one thread may be in the run that this stops. Its `Listen` may still wait.
                if IS_WEB {
                    engine.context.subscriptions.unlisten(listener);
                }
                self.routed
                    .push(Routed::Streams(StreamRequest::Unlisten(listener)));
            }
            (Request::Watch, Some(_)) => {
                let request = StreamRequest::Watch(client.clone(), id);
                self.routed.push(Routed::Streams(request));
            }
            (Request::Settle { skips_writer_only }, Some(_)) => {
                self.routed.push(Routed::Streams(StreamRequest::Settle {
                    client: client.clone(),
                    id,
                    skips_writer_only,
                }));
            }
            (Request::SetFeeds { changes, traces }, Some(engine)) => {
                client.set_wants_traces(traces);
                engine
                    .context
                    .subscriptions
                    .set_table_listener(client, changes);
                self.routed.push(Routed::Streams(StreamRequest::Look));
            }
            (Request::Diagnostics, Some(_)) => {
                self.routed
                    .push(Routed::Streams(StreamRequest::Diagnostics(responder())));
            }
            (Request::Copy(work), Some(_)) => {
                let responder = responder();
                self.routed.push(Routed::Backup(Job { responder, work }));
            }
            (Request::Acknowledge { .. } | Request::Unlisten | Request::SetFeeds { .. }, None) => {}
            (_, None) => responder().fail(&Error::closed()),
            (_, Some(_)) => return Err(malformed()),
        }
        Ok(())
    }

    fn statement(&self, slot: usize) -> Result<Arc<Sql>> {
        self.statements
            .get(slot)
            .cloned()
            .flatten()
            .ok_or_else(malformed)
    }

    fn remember_ticket(&mut self, id: u32, ticket: &Arc<Ticket>) {
        if self.tickets.len() == self.tickets.capacity() {
            self.tickets.retain(|_, ticket| ticket.strong_count() > 0);
            self.tickets.reserve(self.tickets.len());
        }
        self.tickets.insert(id, Arc::downgrade(ticket));
    }

    pub fn leave(&mut self, responder: Option<Responder>) {
        // First, so that an open that is still under way leaves by itself.
        self.client.gone.raise();
        self.engine = None;
        let engine = self.membership.lock().take();
        match (engine, responder) {
            (Some(engine), responder) => engine.leave(&self.client, responder),
            (None, Some(responder)) => responder.answer(Reply::done()),
            (None, None) => {}
        }
    }
}
