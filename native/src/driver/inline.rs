//! Runs whole engines on one thread, for tests and for platforms without threads.
//!
//! What would start a thread is queued here instead, and a worker returns after
//! one task, or none.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::platform::clock::{Clock, Instant};
use crate::platform::sync::Mutex;

type Deferred = Box<dyn FnOnce() + Send>;

pub struct Inline {
    pub(super) clock: Clock,
    /// The work to do, in order, each with the time that it waits for, if any.
    queue: Mutex<VecDeque<(Option<Instant>, Deferred)>>,
}

impl Inline {
    pub fn new(clock: Clock) -> Arc<Self> {
        Arc::new(Self {
            clock,
            queue: Mutex::default(),
        })
    }

    /// Does all that can be done now. Returns when to call again, if there is more for later.
    pub fn run(&self) -> Option<Instant> {
        while self.step() {}
        self.next_time()
    }

    /// When there is something to do, which may be now.
    pub fn next_time(&self) -> Option<Instant> {
        let (queue, now) = (self.queue.lock(), (self.clock)());
        queue.iter().map(|(time, _)| time.unwrap_or(now)).min()
    }

    pub(super) fn defer(&self, until: Option<Instant>, work: Deferred) {
        self.queue.lock().push_back((until, work));
    }

    pub(super) fn do_next(&self, work: Deferred) {
        self.queue.lock().push_front((None, work));
    }

    /// Does one piece of work. Returns false if nothing was due.
    pub fn step(&self) -> bool {
        let (mut queue, now) = (self.queue.lock(), (self.clock)());
        let due = queue
            .iter()
            .position(|(time, _)| time.is_none_or(|time| time <= now));
        let next = due.and_then(|at| queue.remove(at));
        drop(queue);
        next.map(|(_, work)| work()).is_some()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Weak;
    use std::time::Duration;

    use super::*;
    use crate::driver::{Dispatcher, Driver, Tasks, work};
    use crate::scheduler::tests::rig::{Rig, advance, now};
    use crate::scheduler::{Finished, Task};
    use crate::subscriptions::CycleId;

    const PERIOD: Duration = Duration::from_millis(100);

    /// Acts as a live query whose fault lasts.
    struct Retrying(Dispatcher);

    impl Tasks for Retrying {
        fn dispatcher(&self) -> &Dispatcher {
            &self.0
        }

        fn perform(&self, _: Task) -> Finished {
            self.0
                .with(|it| it.set_reminder((CycleId::Query(1), PERIOD)));
            Finished::Streams
        }
    }

    #[test]
    fn an_alarm_that_an_earlier_one_overtook_is_not_renewed() {
        let inline = Inline::new(now);
        let tasks = Arc::new_cyclic(|this: &Weak<Retrying>| {
            let driver = Driver::Inline(inline.clone());
            Retrying(Dispatcher::new(Rig::new(1).scheduler, driver, this.clone()))
        });
        work(&*tasks);
        for wait in [PERIOD, PERIOD / 2] {
            tasks
                .0
                .submit(|it| it.set_reminder((CycleId::Query(1), wait)));
            assert_eq!(inline.run(), Some(now() + wait));
        }
        for _ in 0..4 {
            advance(PERIOD / 2);
            inline.run();
        }
        assert_eq!(inline.queue.lock().len(), 1);
    }
}
