//! Giving memory back.

use super::*;

#[test]
fn a_reader_that_runs_during_a_release_frees_its_pages_when_it_returns() {
    let mut rig = Rig::new(1);
    rig.read(1, MEDIUM);
    assert_eq!(rig.drain(), ["read 1"]);
    let cached = rig.scheduler.readers.page_cache_bytes();

    rig.read(2, MEDIUM);
    let running = rig.take("read 2");
    rig.scheduler.readers.release_memory();
    rig.finish(running);
    assert!(rig.scheduler.readers.has_idle());
    assert!(rig.scheduler.readers.page_cache_bytes() < cached);
}
