//! Sorts a client's requests into the engine's queues. This may run on the
//! caller's thread, so it does no SQL and no I/O, and holds no lock for long.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use zeroize::Zeroize;

use super::Engine;
use super::board::Chore;
use super::client::{Client, Options};
use super::files::open::{self, Membership};
use super::intake::Inlet;
use super::job::{Call, Job, Origin, Payload, Read, Write};
use super::read::Item;
use super::sql::Sql;
use super::streams::{Definition, Listen, StreamRequest};
use super::ticket::Ticket;
use super::worker::answer_after_session;
use crate::sqlite::{Error, Result};
use crate::wire::bytes::{Decoder, malformed, try_copy};
use crate::wire::reply::Reply;
use crate::wire::request::{self, BESIDE_TRANSACTION, CANCELLABLE, Frame, ON_READER, Request};

const SPENT_BUFFERS: usize = 3;

pub struct Sorter {
    inlet: Weak<Inlet>,
    client: Arc<Client>,
    membership: Membership,
    /// A copy of the membership, once there is one.
    engine: Option<Arc<Engine>>,
    statements: Vec<Option<Arc<Sql>>>,
    tickets: HashMap<u32, Weak<Ticket>>,
    /// Collected, so that a burst reaches the board whole.
    sorted: Vec<Sorted>,
    /// The latest submissions, oldest first.
    spent: VecDeque<Arc<Vec<u8>>>,
}

enum Sorted {
    Write(Job<Write>),
    Read(Item),
    Pinned(Job<Read>),
    Streams(StreamRequest),
    Chore(Chore),
    Backup(Job<String>),
}

impl Sorter {
    pub fn new(client: Arc<Client>, inlet: Weak<Inlet>) -> Self {
        Self {
            inlet,
            client,
            membership: Membership::default(),
            engine: None,
            statements: Vec::new(),
            tickets: HashMap::new(),
            sorted: Vec::new(),
            spent: VecDeque::new(),
        }
    }

    pub fn submit(&mut self, frames: Vec<u8>) -> Result<()> {
        self.take(&mut Arc::new(frames))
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
        let outcome = self.take(&mut submission);
        self.spent
            .drain(..self.spent.len().saturating_sub(SPENT_BUFFERS - 1));
        self.spent.push_back(submission);
        outcome
    }

    fn take(&mut self, submission: &mut Arc<Vec<u8>>) -> Result<()> {
        if self.engine.is_none() {
            self.engine = self.membership.lock().clone();
        }
        let (mut frames, mut has_key, mut outcome) = (Decoder::new(submission), false, Ok(()));
        while !frames.is_empty() && outcome.is_ok() {
            outcome = request::decode(&mut frames).and_then(|frame| {
                has_key |= matches!(frame.request, Request::Open(_) | Request::Rekey(_));
                self.sort(frame, submission)
            });
        }
        self.queue_sorted();
        // A key is submitted alone, so no job shares these bytes.
        if has_key && let Some(bytes) = Arc::get_mut(submission) {
            bytes.zeroize();
        }
        outcome
    }

    fn queue_sorted(&mut self) {
        let Some(engine) = self.engine.as_ref().filter(|_| !self.sorted.is_empty()) else {
            return;
        };
        let mut too_late = Vec::new();
        engine.submit_from(&self.inlet, |queues| {
            for sorted in self.sorted.drain(..) {
                match sorted {
                    Sorted::Write(job) => queues.push_write(job),
                    Sorted::Read(item) => queues.readers.push(item),
                    Sorted::Pinned(job) => too_late.extend(queues.readers.push_pinned(job)),
                    Sorted::Streams(request) => queues.push_stream_request(request),
                    Sorted::Chore(chore) => queues.push_chore(chore),
                    Sorted::Backup(job) => queues.push_backup(job),
                }
            }
        });
        too_late.into_iter().for_each(answer_after_session);
    }

    fn sort(&mut self, frame: Frame<'_>, submission: &Arc<Vec<u8>>) -> Result<()> {
        let Frame {
            flags,
            id,
            session,
            request,
        } = frame;
        let payload = |part: &[u8]| {
            let start = part.as_ptr().addr() - submission.as_ptr().addr();
            Payload {
                submission: submission.clone(),
                range: start..start + part.len(),
            }
        };
        let call = |call: request::Call<'_>| -> Result<Call> {
            Ok(Call {
                sql: self.statement(call.slot)?,
                parameters: payload(call.parameters),
            })
        };
        let work = match request {
            Request::Select(select, format) => Write::Read(Read::Select(call(select)?, format)),
            Request::OpenCursor {
                call: select,
                rows_per_chunk,
            } => Write::Read(Read::OpenCursor {
                call: call(select)?,
                rows_per_chunk,
            }),
            Request::NextChunk { cursor } => Write::Read(Read::NextChunk { cursor }),
            Request::CloseCursor { cursor } => Write::Read(Read::CloseCursor { cursor }),
            Request::BeginSnapshot => Write::Read(Read::BeginSnapshot),
            Request::EndSnapshot => Write::Read(Read::EndSnapshot),
            Request::Execute(write) => Write::Execute(call(write)?),
            Request::Batch {
                call: write,
                is_whole,
            } => Write::Batch {
                call: call(write)?,
                is_whole,
            },
            Request::Script(text) => Write::Script(payload(text)),
            Request::Control(control) => Write::Control(control),
            Request::Refresh => Write::Refresh,
            Request::Checkpoint => Write::Checkpoint,
            Request::Rekey(key) => Write::Rekey(key),
            other => return self.handle(other, id, flags),
        };
        let mut origin = Origin::new(self.client.clone(), id, session);
        if self.engine.is_none() {
            origin.fail(&Error::closed());
            return Ok(());
        }
        if flags & CANCELLABLE != 0 {
            self.remember_ticket(id, origin.make_cancellable());
        }
        self.sorted.push(match work {
            Write::Read(work) if session == 0 => Sorted::Read(Item::Job(Job { origin, work })),
            Write::Read(work) if flags & ON_READER != 0 => Sorted::Pinned(Job { origin, work }),
            work => Sorted::Write(Job { origin, work }),
        });
        Ok(())
    }

    /// Handles a request that is no job for a connection.
    fn handle(&mut self, request: Request<'_>, id: u32, flags: u8) -> Result<()> {
        let client = &self.client;
        let (origin, listener) = (|| Origin::new(client.clone(), id, 0), (client.id(), id));
        match (request, &self.engine) {
            (Request::Define { slot, sql }, _) => {
                self.statements
                    .resize(self.statements.len().max(slot + 1), None);
                self.statements[slot] = Some(Arc::new(Sql::new(sql)));
            }
            (Request::Cancel { may_interrupt }, _) => {
                let ticket = self.tickets.get(&id).and_then(Weak::upgrade);
                if ticket.is_some_and(|ticket| {
                    if may_interrupt {
                        ticket.cancel()
                    } else {
                        ticket.claim()
                    }
                }) {
                    client.mailbox.send(id, Reply::failed(&Error::cancelled()));
                }
            }
            (Request::Open(options), None) => {
                client.set_options(Options {
                    is_read_only: options.is_read_only,
                    may_group_commits: options.may_group_commits,
                    busy_timeout: options.busy_timeout,
                });
                open::open(origin(), options, self.membership.clone());
            }
            (Request::Delete { path }, _) => open::delete(origin(), path.to_owned()),
            (Request::Close, _) => {
                let origin = origin();
                self.queue_sorted();
                self.leave(Some(origin));
            }
            (Request::Listen { call, key }, Some(_)) => {
                let listen = Listen {
                    client: client.clone(),
                    id,
                    definition: Definition {
                        sql: self.statement(call.slot)?,
                        parameters: try_copy(call.parameters)?,
                    },
                    diff_key: key.map(Arc::from),
                    is_beside_transaction: flags & BESIDE_TRANSACTION != 0,
                };
                self.sorted
                    .push(Sorted::Streams(StreamRequest::Listen(Box::new(listen))));
            }
            // Most need no more than a free lock, and a worker would have to be woken.
            (Request::Acknowledge { was_delivered }, Some(engine)) => {
                let key = listener;
                self.sorted
                    .extend(match engine.streams.try_acknowledge(key, was_delivered) {
                        Some(missed) => {
                            missed.map(|it| Sorted::Chore(Chore::Deliver(Box::new(it))))
                        }
                        None => Some(Sorted::Streams(StreamRequest::Acknowledge {
                            key,
                            was_delivered,
                        })),
                    });
            }
            (Request::Unlisten, Some(_)) => {
                self.sorted
                    .push(Sorted::Streams(StreamRequest::Unlisten(listener)));
            }
            (Request::SetFeeds { changes, traces }, Some(engine)) => {
                client.set_wants_traces(traces);
                engine.streams.set_table_listener(client, changes);
            }
            (Request::Diagnostics, Some(_)) => {
                self.sorted
                    .push(Sorted::Streams(StreamRequest::Diagnostics(origin())));
            }
            (Request::Backup { path }, Some(_)) => {
                let (origin, work) = (origin(), path.to_owned());
                self.sorted.push(Sorted::Backup(Job { origin, work }));
            }
            (Request::Acknowledge { .. } | Request::Unlisten | Request::SetFeeds { .. }, None) => {}
            (_, None) => origin().fail(&Error::closed()),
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

    pub fn leave(&mut self, origin: Option<Origin>) {
        // First, so that an open that is still under way leaves by itself.
        self.client.gone.raise();
        self.engine = None;
        let engine = self.membership.lock().take();
        match (engine, origin) {
            (Some(engine), origin) => engine.leave(&self.client, origin),
            (None, Some(origin)) => origin.answer(Reply::done()),
            (None, None) => {}
        }
    }
}
