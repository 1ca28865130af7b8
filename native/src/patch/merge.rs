//! Merges the sorted results of a compound's arms as SQLite does: of two rows that tie, that of
//! the earlier arm comes first.
//!
//! A merge after a patch keeps each block of the last merge whose rows are all still there, with
//! no new row among them. So it copies only the blocks around the change.

use super::block::{block_count, require_room, weight};
use super::child::value_of;
use super::label::SortTerm;
use super::setback::{Attempt, Setback};
use crate::tuning::BLOCK_ROWS;
use crate::wire::bytes::try_copy;
use crate::wire::encoder::RowsEncoder;
use crate::wire::rows::Rows;
use crate::wire::segments::Segments;

pub struct MergeRule {
    pub order: Vec<SortTerm>,
    /// This is false unless SQLite reads each arm as it does when that is run alone.
    pub allows_ties: bool,
    /// How many of the arms' columns belong to the result, and their encoded names.
    pub width: usize,
    pub header: Vec<u8>,
}

pub struct MergedBlock {
    pub rows: Rows,
    /// How many of its rows each arm has given.
    counts: Box<[usize]>,
    /// The label of its last row, and the arm of that.
    last: (Vec<u8>, usize),
}

/// An arm's result, with a way to find a row by its position.
struct ArmRows<'a> {
    segments: &'a [Rows],
    /// The position of each segment's first row, and then the number of rows.
    starts: Vec<usize>,
}

/// Rows that follow each other in an arm's last result, and also in its new one.
struct Unchanged {
    old_start: usize,
    new_start: usize,
    length: usize,
}

/// Where the merge stands in one arm.
struct Source<'a> {
    rows: ArmRows<'a>,
    unchanged: Vec<Unchanged>,
    /// The positions of the first row that is in no block yet, and of the next to be picked.
    written: usize,
    next: usize,
    /// The label of the row at this position.
    labelled: Option<usize>,
    label: Vec<u8>,
}

struct Merge<'a> {
    rule: &'a MergeRule,
    sources: Vec<Source<'a>>,
    blocks: Vec<MergedBlock>,
    /// The arm of each row that has been picked but is in no block yet, and the size of those rows.
    picks: Vec<usize>,
    picked_bytes: usize,
    /// The label of the last row so far. It is empty at the start, which no label is.
    previous: Vec<u8>,
}

impl MergeRule {
    /// Merges `new`, given the `blocks` that `old` was merged into.
    pub fn merge(
        &self,
        blocks: Vec<MergedBlock>,
        old: &[Segments],
        new: &[Segments],
    ) -> Attempt<Vec<MergedBlock>> {
        let source = |(old, new)| Source {
            rows: ArmRows::of(new),
            unchanged: unchanged(old, new),
            written: 0,
            next: 0,
            labelled: None,
            label: Vec::new(),
        };
        let mut merge = Merge {
            rule: self,
            sources: old.iter().zip(new).map(source).collect(),
            blocks: Vec::with_capacity(blocks.len() + 1),
            picks: Vec::new(),
            picked_bytes: 0,
            previous: Vec::new(),
        };
        let mut old_starts = vec![0; old.len()];
        for block in blocks {
            let is_kept = merge.advance_to(&block, &old_starts)?;
            (old_starts.iter_mut().zip(&block.counts)).for_each(|(start, count)| *start += count);
            // A few picked rows do not make a block, so they take this one's rows in too.
            if is_kept && !(1..BLOCK_ROWS / 4).contains(&merge.picked_weight()) {
                merge.keep(block)?;
            }
        }
        while let Some(arm) = merge.least()? {
            merge.pick(arm)?;
        }
        merge.write_picks()?;
        require_room(merge.blocks.iter().map(|it| it.rows.0.len()).sum())?;
        Ok(merge.blocks)
    }
}

impl Merge<'_> {
    /// Picks the rows that precede those of `block`, and says whether exactly its rows come next.
    fn advance_to(&mut self, block: &MergedBlock, old_starts: &[usize]) -> Attempt<bool> {
        let (arms, counts) = (0..self.sources.len(), &block.counts);
        // With the same rows ahead, and the same row after them in each arm, it would pick the same.
        let is_undisturbed = |(arm, source): (usize, &Source<'_>)| {
            source.moved(old_starts[arm], counts[arm] + 1) == Some(source.next)
        };
        if self.sources.iter().enumerate().all(is_undisturbed) {
            return Ok(true);
        }
        let start = |arm: usize| match counts[arm] {
            0 => Some(None),
            count => self.sources[arm].moved(old_starts[arm], count).map(Some),
        };
        let Some(starts) = arms.clone().map(start).collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };
        while let Some(arm) = self.least()?
            && starts[arm].is_none_or(|start| self.sources[arm].next < start)
        {
            self.pick(arm)?;
        }
        for (arm, source) in self.sources.iter_mut().enumerate() {
            let is_at_start = starts[arm].is_none_or(|start| start == source.next);
            let following = source.label_at(source.next + counts[arm], &self.rule.order)?;
            if !is_at_start || following.is_some_and(|it| (it, arm) < (&block.last.0, block.last.1))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The arm whose next row comes first.
    fn least(&mut self) -> Attempt<Option<usize>> {
        let mut least = None;
        for (arm, source) in self.sources.iter_mut().enumerate() {
            if let Some(label) = source.label_at(source.next, &self.rule.order)?
                && least.is_none_or(|(known, _)| label < known)
            {
                least = Some((label, arm));
            }
        }
        match least {
            Some((label, _)) if !self.rule.allows_ties && label == self.previous => {
                Err(Setback::TiedRows)
            }
            _ => Ok(least.map(|it| it.1)),
        }
    }

    /// Takes the row that [`Self::least`] has found.
    fn pick(&mut self, arm: usize) -> Attempt<()> {
        let source = &mut self.sources[arm];
        let (rows, at) = source.rows.find(source.next);
        self.picked_bytes += rows.row_bytes(at);
        self.previous.clone_from(&source.label);
        source.next += 1;
        self.picks.push(arm);
        require_room(self.picked_bytes)
    }

    fn picked_weight(&self) -> usize {
        weight(self.picks.len(), self.picked_bytes)
    }

    fn keep(&mut self, block: MergedBlock) -> Attempt<()> {
        if !self.picks.is_empty() {
            // This notices if the block's first row ties with the last that was picked.
            self.least()?;
            self.write_picks()?;
        }
        for (source, count) in self.sources.iter_mut().zip(&block.counts) {
            source.next += count;
            source.written = source.next;
        }
        self.previous.clone_from(&block.last.0);
        self.blocks.push(block);
        Ok(())
    }

    /// Puts the picked rows into blocks of equal length.
    fn write_picks(&mut self) -> Attempt<()> {
        let length = (self.picks.len()).div_ceil(block_count(self.picks.len(), self.picked_bytes));
        let (mut encoder, mut bytes) = (RowsEncoder::default(), Vec::new());
        for picks in self.picks.chunks(length.max(1)) {
            let mut counts: Box<[usize]> = vec![0; self.sources.len()].into();
            encoder.begin(&mut bytes, &self.rule.header)?;
            for &arm in picks {
                let source = &mut self.sources[arm];
                let (rows, at) = source.rows.find(source.written);
                encoder.copy_start(&mut bytes, rows, at, self.rule.width)?;
                source.written += 1;
                counts[arm] += 1;
            }
            encoder.finish(&mut bytes);
            let arm = picks[picks.len() - 1];
            let source = &mut self.sources[arm];
            let label = source.label_at(source.written - 1, &self.rule.order)?;
            self.blocks.push(MergedBlock {
                rows: Rows(try_copy(&bytes)?.into()),
                counts,
                last: (label.unwrap_or_default().to_vec(), arm),
            });
        }
        self.picks.clear();
        self.picked_bytes = 0;
        Ok(())
    }
}

impl Source<'_> {
    /// Gives `None` past the last row.
    fn label_at(&mut self, position: usize, order: &[SortTerm]) -> Attempt<Option<&[u8]>> {
        if position >= self.rows.len() {
            return Ok(None);
        }
        if self.labelled.replace(position) != Some(position) {
            let ((rows, at), mut buffer) = (self.rows.find(position), Vec::new());
            self.label.clear();
            for term in order {
                term.append(
                    value_of(rows.cell(at, term.at), &mut buffer)?,
                    &mut self.label,
                )?;
            }
        }
        Ok(Some(&self.label))
    }

    /// Where `count` rows of the last result are now, if they are unchanged and still together.
    fn moved(&self, old_start: usize, count: usize) -> Option<usize> {
        let after = self
            .unchanged
            .partition_point(|it| it.old_start <= old_start);
        let run = &self.unchanged[after.checked_sub(1)?];
        let offset = old_start - run.old_start;
        (offset + count <= run.length).then_some(run.new_start + offset)
    }
}

impl<'a> ArmRows<'a> {
    fn of(result: &'a Segments) -> Self {
        let mut starts = vec![0];
        for rows in result.0.iter() {
            starts.push(starts[starts.len() - 1] + rows.row_count());
        }
        Self {
            segments: &result.0,
            starts,
        }
    }

    fn len(&self) -> usize {
        self.starts[self.segments.len()]
    }

    /// The segment that has a row, and the row's place in that.
    fn find(&self, position: usize) -> (&'a Rows, usize) {
        let segment = self.starts.partition_point(|&it| it <= position) - 1;
        (&self.segments[segment], position - self.starts[segment])
    }
}

/// The segments that two results share, widened by the equal rows beside them. The end of a result
/// counts as one more row.
fn unchanged(old: &Segments, new: &Segments) -> Vec<Unchanged> {
    let (before, after) = (ArmRows::of(old), ArmRows::of(new));
    let are_equal = |old: usize, new: usize| {
        let ((old, old_at), (new, new_at)) = (before.find(old), after.find(new));
        old.0.is_same(&new.0) && old_at == new_at || old.row(old_at).eq(new.row(new_at))
    };
    let shared = new.shared_with(old).into_iter().map(|it| Unchanged {
        old_start: before.starts[it.previous.start],
        new_start: after.starts[it.current.start],
        length: before.starts[it.previous.end] - before.starts[it.previous.start],
    });
    let run = |old_start, new_start, length| Unchanged {
        old_start,
        new_start,
        length,
    };
    let (mut runs, mut last) = (Vec::new(), run(0, 0, 0));
    for mut next in shared.chain([run(before.len(), after.len(), 1)]) {
        let gap = |last: &Unchanged, next: &Unchanged| {
            let old = next.old_start - last.old_start - last.length;
            (old, next.new_start - last.new_start - last.length)
        };
        while let (1.., 1..) = gap(&last, &next)
            && are_equal(last.old_start + last.length, last.new_start + last.length)
        {
            last.length += 1;
        }
        while let (1.., 1..) = gap(&last, &next)
            && are_equal(next.old_start - 1, next.new_start - 1)
        {
            next = run(next.old_start - 1, next.new_start - 1, next.length + 1);
        }
        match gap(&last, &next) {
            (0, 0) => last.length += next.length,
            _ => runs.push(std::mem::replace(&mut last, next)),
        }
    }
    runs.push(last);
    runs
}
