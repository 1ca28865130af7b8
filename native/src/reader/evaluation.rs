//! A live query's current result, by the cheapest way that is certain: a patch, or a full run.

use std::time::Duration;

use crate::context::Context;
use crate::exec::Runner;
use crate::patch::{Attempt, Effect, Kept, PatchBudget, Proof, Setback, Verdict, in_snapshot};
use crate::platform::clock;
use crate::platform::work_timer::Stopwatch;
use crate::sqlite::{Budget, Result, Stop};
use crate::subscriptions::{Backlog, Rerun, Start, Way};
use crate::tuning::FIRST_RUN_STEPS;
use crate::wire::parameters::Argument;
use crate::wire::request::Format;
use crate::wire::rows::Rows;
use crate::wire::segments::Segments;

/// One run of a live query, on a connection that is ready for it.
pub struct Evaluation<'a> {
    pub context: &'a Context,
    pub runner: &'a mut Runner,
    pub rerun: &'a Rerun,
    pub start: &'a mut Start,
}

impl Evaluation<'_> {
    /// A result that equals the last comes back as that very one, so that later comparisons are quick.
    pub fn result(&mut self) -> Result<Segments> {
        let rows = self.evaluate()?;
        let previous = self.start.previous_rows();
        Ok(previous
            .filter(|it| it.is_same(&rows) || **it == rows)
            .cloned()
            .unwrap_or(rows))
    }

    fn evaluate(&mut self) -> Result<Segments> {
        let upkeep = &self.start.upkeep;
        if !upkeep.is_costly {
            // A first run that turns out costly starts over, so that the first write is patched too.
            let is_first = self.start.previous_rows().is_none();
            self.runner.watchdog.set_budget(is_first.then_some(Budget {
                steps: FIRST_RUN_STEPS,
                time: None,
            }));
            let outcome = self.run_plain();
            let is_costly = self.runner.watchdog.stopped() == Some(Stop::Budget);
            self.runner.watchdog.set_budget(None);
            if !is_costly {
                return outcome;
            }
            self.start.upkeep.is_costly = true;
        }
        if self.start.upkeep.kept.is_some() || self.start.upkeep.wants_parts() {
            let definition = &self.rerun.definition;
            let arguments = self
                .runner
                .arguments(&definition.sql, &definition.parameters)?;
            for attempt in [Self::patch, Self::read_parts] {
                let outcome = attempt(self, &arguments);
                self.runner.watchdog.set_budget(None);
                match outcome {
                    Ok(Some(rows)) => return Ok(rows),
                    Err(Setback::Failed(error)) if self.runner.watchdog.stopped().is_some() => {
                        return Err(error);
                    }
                    // Only the app's own statement may fail the stream.
                    Err(_) => self.start.upkeep.note_failure(),
                    Ok(None) => {}
                }
                self.start.upkeep.kept = None;
            }
        }
        self.run_plain()
    }

    /// Runs the app's own statement, and keeps nothing to patch.
    fn run_plain(&mut self) -> Result<Segments> {
        let (runner, definition) = (&mut *self.runner, &self.rerun.definition);
        let (started, steps) = (clock::now(), runner.watchdog.steps());
        runner.run(&definition.sql, &definition.parameters, Format::Rows)?;
        self.start
            .upkeep
            .note_plain_run(runner.watchdog.steps() - steps, clock::since(started));
        match self.start.previous_rows() {
            Some(previous) if matches!(&*previous.0, [only] if *only.0 == *runner.output.bytes()) => {
                Ok(previous.clone())
            }
            _ => Ok(Rows(runner.output.keep()?).into()),
        }
    }

    /// Patches the kept parts. It gives `None` if there are none, or if they cannot catch up.
    fn patch(&mut self, arguments: &[Argument<'_>]) -> Attempt<Option<Segments>> {
        let previous = self.start.previous_rows().cloned();
        let (Some(kept), Some(previous)) = (&mut self.start.upkeep.kept, previous) else {
            return Ok(None);
        };
        let (context, id) = (self.context, self.rerun.id);
        let patched = in_snapshot(self.runner, arguments, |reading| -> Attempt<_> {
            let Some(commit) = reading.commit else {
                return Ok(None);
            };
            let logs = match context.subscriptions.await_backlog(id, kept.commit, commit) {
                Backlog::Logs(logs, rows) if kept.budget.allows(rows) => logs,
                _ => return Ok(None),
            };
            reading.runner.watchdog.set_budget(Some(kept.budget.0));
            let patched = match kept.parts.patch(reading, &logs)? {
                Effect::Outdated => return Ok(None),
                // No commit caused this run, so someone has asked for it, and it counts.
                Effect::Unconcerned if logs.is_empty() => (previous, Way::Patch),
                Effect::Unconcerned => (previous, Way::Dismissal),
                Effect::Patched => (kept.parts.result(reading)?, Way::Patch),
            };
            kept.commit = commit;
            Ok(Some(patched))
        })?;
        Ok(patched.map(|(rows, way)| {
            self.start.way = way;
            self.start.upkeep.note_patch();
            rows
        }))
    }

    /// Runs the query in full and keeps its parts. It gives `None` if that is refused, or would not pay.
    fn read_parts(&mut self, arguments: &[Argument<'_>]) -> Attempt<Option<Segments>> {
        if self.start.upkeep.proof.is_none() {
            self.start.upkeep.proof = Some(self.proof(arguments)?);
        }
        let upkeep = &self.start.upkeep;
        let Some(Ok(proof)) = upkeep.proof.as_ref().filter(|_| upkeep.wants_parts()) else {
            return Ok(None);
        };
        self.context
            .subscriptions
            .lock()
            .open_journal(self.rerun.id, &proof.needs);
        let (kept, rows) = in_snapshot(self.runner, arguments, |reading| -> Attempt<_> {
            let (steps, stopwatch) = (reading.runner.watchdog.steps(), Stopwatch::start());
            let parts = proof.read(reading)?;
            let steps = reading.runner.watchdog.steps() - steps;
            let budget = PatchBudget::after_full_run(steps, stopwatch.read());
            let rows = parts.result(reading)?;
            let keep = |commit| {
                Box::new(Kept {
                    parts,
                    commit,
                    budget,
                    cost: Duration::ZERO,
                })
            };
            Ok((reading.commit.map(keep), rows))
        })?;
        self.start.upkeep.kept = kept;
        Ok(Some(rows))
    }

    /// Finds the query's proof in the cache, or works it out.
    fn proof(&mut self, arguments: &[Argument<'_>]) -> Result<Verdict> {
        let sql = &self.rerun.definition.sql;
        let verdicts = &self.context.subscriptions.verdicts;
        let suits = |known: &Verdict| known.as_ref().map_or(true, |it| it.suits(arguments));
        if let Some(known) = verdicts.get(sql, self.start.epoch).filter(suits) {
            return Ok(known);
        }
        let started = clock::now();
        let proof = in_snapshot(self.runner, arguments, |reading| {
            Proof::attempt(reading, sql)
        });
        self.start.planning += clock::since(started);
        self.runner.require_unstopped()?;
        let verdict = proof?;
        if (verdict.as_ref().err()).is_none_or(|it| it.holds_for_any_arguments()) {
            verdicts.insert(sql, self.start.epoch, verdict.clone());
        }
        Ok(verdict)
    }
}
