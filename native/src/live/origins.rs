//! Which rows of a result the one before had too. There is no key, so their cells decide.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use super::items::{Item, items};
use crate::sqlite::Result;
use crate::wire::reply::Origin;
use crate::wire::segments::{Segments, Shared};

/// Pairs equal rows outside the `shared` segments, each at most once.
pub fn origins(previous: &Segments, current: &Segments, shared: &[Shared]) -> Result<Vec<Origin>> {
    let mut runs = Vec::<Origin>::new();
    if previous.0[0].names() != current.0[0].names() {
        return Ok(runs);
    }
    let old = own_rows(previous, shared.iter().map(|it| &it.previous))?;
    let new = own_rows(current, shared.iter().map(|it| &it.current))?;
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let ends = old[head..].iter().rev().zip(new[head..].iter().rev());
    let tail = ends.take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);

    // The first unpaired row with these cells, and after each row the next like it.
    let (mut firsts, mut nexts) = (HashMap::new(), Vec::new());
    firsts.try_reserve(old_end - head)?;
    nexts.try_reserve_exact(old_end - head)?;
    nexts.resize(old_end - head, None);
    for at in (head..old_end).rev() {
        nexts[at - head] = firsts.insert(&old[at], Some(at)).flatten();
    }
    let middle = (head..new_end).filter_map(|at| {
        let first = firsts.get_mut(&new[at])?;
        let origin = (*first)?;
        *first = nexts[origin - head];
        Some((origin, at))
    });
    let pairs = (0..head).zip(0..).chain(middle);
    for (origin, at) in pairs.chain((old_end..old.len()).zip(new_end..)) {
        let (previous_row, row) = (old[origin].0.row, new[at].0.row);
        match runs.last_mut() {
            Some(run)
                if (run.previous_row + run.count, run.row + run.count) == (previous_row, row) =>
            {
                run.count += 1;
            }
            _ => {
                runs.try_reserve(1)?;
                runs.push(Origin {
                    row,
                    previous_row,
                    count: 1,
                });
            }
        }
    }
    Ok(runs)
}

/// A row that equals any other with the same cells.
struct Cells<'a>(Item<'a>);

fn own_rows<'a>(
    result: &'a Segments,
    shared: impl Iterator<Item = &'a Range<usize>>,
) -> Result<Vec<Cells<'a>>> {
    let all = items(result, shared)?.into_iter();
    Ok(all.filter(|it| !it.is_run()).map(Cells).collect())
}

impl PartialEq for Cells<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.cells().eq(other.0.cells())
    }
}

impl Eq for Cells<'_> {}

impl Hash for Cells<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.cells().for_each(|cell| cell.hash(state));
    }
}
