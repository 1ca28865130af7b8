//! The workload, from creating its file on, with a fault at each operation in turn.

use std::fs;

use livelite::sqlite::sys::{SQLITE_FULL, SQLITE_IOERR};

use crate::faulty_disk::{Disk, Fault, Plan};
use crate::support::fault_positions;
use crate::support::ledger::{self, Outcomes};
use crate::temp_path;

const ONCE: usize = 1;
const FROM_THEN_ON: usize = usize::MAX;

fn fail_at_each_operation(fault: Fault, failures: usize, key: Option<&[u8; 32]>) {
    let expected = match fault {
        Fault::Full => SQLITE_FULL,
        Fault::Output | Fault::Input => SQLITE_IOERR,
    };
    let mut noticed = 0;
    for spared in fault_positions(1) {
        let (folder, path) = temp_path();
        let plan = Plan {
            fault,
            spared,
            failures,
        };
        println!("{plan:?}");
        let (disk, mut has_failed) = (Disk::mount(folder.path(), plan), false);
        let errors = ledger::survive(&path, key, |outcomes| {
            has_failed = disk.mend(failures);
            check_as_after_a_crash(&path, key, outcomes);
        });
        assert!(errors.iter().all(|e| e.code() == expected), "{errors:?}");
        noticed += errors.len().min(1);
        if !has_failed {
            return assert!(errors.is_empty() && noticed > 0, "{noticed} {errors:?}");
        }
    }
}

/// A commit whose sync failed may be in the WAL whole, and be recovered from it.
fn check_as_after_a_crash(path: &str, key: Option<&[u8; 32]>, outcomes: &Outcomes) {
    // The WAL first: a checkpoint may be moving it into the main file.
    for suffix in ["-wal", "-journal", ""] {
        let _ = fs::copy(format!("{path}{suffix}"), format!("{path}.copy{suffix}"));
    }
    let mut copy = ledger::open(Some(&format!("{path}.copy")), key).unwrap();
    let stored = ledger::whole_units(&mut copy);
    let is_kept = |unit| stored.contains(unit);
    assert!(outcomes.acknowledged.iter().all(is_kept), "{outcomes:?}");
    copy.close();
}

#[test]
fn a_disk_that_fills_at_each_write() {
    fail_at_each_operation(Fault::Full, FROM_THEN_ON, None);
}

#[test]
fn a_disk_that_is_full_for_one_write_of_an_encrypted_file() {
    fail_at_each_operation(Fault::Full, ONCE, Some(&[7; 32]));
}

#[test]
fn one_error_at_each_write_and_sync() {
    fail_at_each_operation(Fault::Output, ONCE, None);
}

#[test]
fn lasting_errors_from_each_write_and_sync() {
    fail_at_each_operation(Fault::Output, FROM_THEN_ON, None);
}

#[test]
fn one_error_at_each_read() {
    fail_at_each_operation(Fault::Input, ONCE, None);
}
