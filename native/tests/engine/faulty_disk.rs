//! A disk that fails when told to.

use std::ffi::c_int;
use std::path::Path;
use std::sync::{Arc, Mutex};

use livelite::sqlite::sys::*;

use crate::support::vfs::{self, Device};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Writes store their first half, then find the disk full.
    Full,
    /// Writes, syncs and truncations fail.
    Output,
    Input,
}

#[derive(Debug)]
pub struct Plan {
    pub fault: Fault,
    /// How many of the operations that could fail go well first.
    pub spared: usize,
    /// How many fail after that.
    pub failures: usize,
}

/// The files of one folder.
pub struct Disk {
    plan: Mutex<Plan>,
}

impl Disk {
    pub fn mount(folder: &Path, plan: Plan) -> Arc<Self> {
        let disk = Arc::new(Self { plan: plan.into() });
        vfs::mount(folder, disk.clone());
        disk
    }

    /// Stops failing, and says whether it had begun to.
    pub fn mend(&self, planned_failures: usize) -> bool {
        std::mem::take(&mut self.plan.lock().unwrap().failures) < planned_failures
    }

    fn fails(&self, fault: Fault) -> bool {
        let mut plan = self.plan.lock().unwrap();
        if plan.fault != fault || plan.failures == 0 {
            return false;
        }
        let is_due = plan.spared == 0;
        *(if is_due {
            &mut plan.failures
        } else {
            &mut plan.spared
        }) -= 1;
        is_due
    }
}

impl Device for Disk {
    fn read(&self, pass: &dyn Fn() -> c_int) -> c_int {
        match self.fails(Fault::Input) {
            true => SQLITE_IOERR_READ,
            false => pass(),
        }
    }

    /// No power is lost here, so a sync that succeeds need not take its time.
    fn sync(&self, _pass: &dyn Fn() -> c_int) -> c_int {
        match self.fails(Fault::Output) {
            true => SQLITE_IOERR_FSYNC,
            false => SQLITE_OK,
        }
    }

    fn write(&self, _: usize, _: usize, bytes: &[u8], pass: &dyn Fn(&[u8]) -> c_int) -> c_int {
        if self.fails(Fault::Output) {
            SQLITE_IOERR_WRITE
        } else if self.fails(Fault::Full) {
            pass(&bytes[..bytes.len().div_ceil(2)]);
            SQLITE_FULL
        } else {
            pass(bytes)
        }
    }

    fn truncate(&self, _: usize, _: usize, pass: &dyn Fn() -> c_int) -> c_int {
        match self.fails(Fault::Output) {
            true => SQLITE_IOERR_TRUNCATE,
            false => pass(),
        }
    }
}
