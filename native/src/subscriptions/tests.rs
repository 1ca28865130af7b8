//! The rules of live queries, step by step. Each of `A` and `B` reads one row, which holds 0 at first.

mod journals;
mod loans;
mod pacing;
mod reminders;
mod rig;
mod settling;
mod streams;
mod watchers;

use std::time::Duration;

use self::rig::{Rig, busy, error, set_time_of_day};
use super::{Backlog, Health, Purpose, WatchReport, Way};
use crate::scheduler::tests::rig::advance;
use crate::tuning::*;

const A: &str = "SELECT v FROM t WHERE id = 1";
const B: &str = "SELECT v FROM t WHERE id = 2";
const LIST: &str = "SELECT v FROM t ORDER BY id";
const ADD_TO_A: &str = "UPDATE t SET v = v + 1 WHERE id = 1";
const ADD_TO_B: &str = "UPDATE t SET v = v + 1 WHERE id = 2";
const REWRITE_A: &str = "UPDATE t SET v = v + 1 WHERE id = 1; UPDATE t SET v = v - 1 WHERE id = 1";

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}
