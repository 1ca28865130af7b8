//! Finds the rows of a result that the previous result had too. There is no key, so their cells decide.

use foldhash::{HashMap, HashMapExt};

use super::items::items;
use crate::sqlite::Result;
use crate::wire::reply::Origin;
use crate::wire::segments::{Segments, Shared};

/// Pairs equal rows outside the `shared` segments, each at most once.
pub fn origins(previous: &Segments, current: &Segments, shared: &[Shared]) -> Result<Vec<Origin>> {
    let mut runs = Vec::<Origin>::new();
    if previous.0[0].names() != current.0[0].names() {
        return Ok(runs);
    }
    let mut old = items(previous, shared.iter().map(|it| &it.previous))?;
    let mut new = items(current, shared.iter().map(|it| &it.current))?;
    old.retain(|it| !it.is_run());
    new.retain(|it| !it.is_run());
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let ends = old[head..].iter().rev().zip(new[head..].iter().rev());
    let tail = ends.take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);

    // `firsts` has the first unpaired row with given cells, and `nexts` the next row like each.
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
        let (previous_row, row) = (old[origin].row, new[at].row);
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
