//! A UNION ALL. Each arm is kept by a shape of its own, which also sorts and limits its rows.
//!
//! Without an ORDER BY, the result is the arms' results one after another. With one, they are merged.

use std::ops::Range;
use std::sync::Arc;

use super::block::rows_within;
use super::child::Child;
use super::merge::{MergeRule, MergedBlock};
use super::reading::Reading;
use super::setback::Attempt;
use super::shape::{Effect, Parts, Shape};
use crate::changes::Log;
use crate::wire::rows::Rows;
use crate::wire::segments::Segments;

pub struct UnionShape {
    pub arms: Vec<Arc<dyn Shape>>,
    pub rule: MergeRule,
    /// The positions of the rows that the LIMIT and OFFSET leave.
    pub shown: Range<usize>,
}

struct UnionParts {
    shape: Arc<UnionShape>,
    arms: Vec<Child>,
    /// These are empty if the query has no ORDER BY.
    merged: Vec<MergedBlock>,
}

impl Shape for UnionShape {
    fn read(self: Arc<Self>, reading: &mut Reading<'_>) -> Attempt<Box<dyn Parts>> {
        let arms = self.arms.iter().map(|it| Child::read(it, reading));
        let mut parts = UnionParts {
            arms: arms.collect::<Attempt<_>>()?,
            shape: self,
            merged: Vec::new(),
        };
        parts.merge(&parts.arm_results())?;
        Ok(Box::new(parts))
    }

    /// A merge of all rows copies each once more than a select does.
    fn is_slow_to_read(&self) -> bool {
        let merges_all = !self.rule.order.is_empty() && self.shown.end == usize::MAX;
        merges_all || self.arms.iter().any(|it| it.is_slow_to_read())
    }
}

impl UnionParts {
    fn arm_results(&self) -> Vec<Segments> {
        self.arms.iter().map(|it| it.rows.clone()).collect()
    }

    fn merge(&mut self, results: &[Segments]) -> Attempt<()> {
        let rule = &self.shape.rule;
        if !rule.order.is_empty() {
            self.merged = rule.merge(
                std::mem::take(&mut self.merged),
                &self.arm_results(),
                results,
            )?;
        }
        Ok(())
    }
}

impl Parts for UnionParts {
    fn patch(&mut self, reading: &mut Reading<'_>, logs: &[Arc<Log>]) -> Attempt<Effect> {
        let Some(results) = Child::patch_all(&mut self.arms, reading, logs)? else {
            return Ok(Effect::Outdated);
        };
        if (self.arms.iter().zip(&results)).any(|(arm, rows)| !arm.rows.is_same(rows)) {
            self.merge(&results)?;
        }
        Ok(Child::take(&mut self.arms, results))
    }

    fn result(&self, _: &mut Reading<'_>) -> Attempt<Segments> {
        let UnionShape { rule, shown, .. } = &*self.shape;
        let all: Vec<&Rows> = match rule.order.is_empty() {
            true => self.arms.iter().flat_map(|it| it.rows.0.iter()).collect(),
            false => self.merged.iter().map(|it| &it.rows).collect(),
        };
        let counted = all.into_iter().map(|it| (it, it.row_count()));
        rows_within(counted, shown.clone(), &rule.header)
    }

    fn bytes(&self) -> usize {
        let merged = self.merged.iter().map(|it| it.rows.0.len());
        (self.arms.iter().map(|it| it.parts.bytes()).chain(merged)).sum()
    }

    fn gap(&self, allowed_steps: u64) -> Option<String> {
        self.arms.iter().find_map(|it| it.parts.gap(allowed_steps))
    }
}
