//! Cuts the power at each point of a log, and opens what is left.

use std::collections::HashSet;
use std::fs;
use std::sync::Arc;

use proptest::test_runner::{RngAlgorithm, TestRng};
use tempfile::TempDir;

use crate::disk::{Disk, Edit, Image, Naming, Operation};
use crate::judge::Judge;
use crate::recorder::{Event, Recorder};
use crate::support::{fault_positions, vfs};

/// How many random cuts a point gets.
const CUTS_AMID_WRITES: usize = 3;
const CUTS_AFTER_A_RENAME: usize = 60;
const CUTS_ELSEWHERE: usize = 8;

/// Runs `workload`, which closes all that it opens, in a new folder.
pub fn record(workload: impl FnOnce(&Arc<Recorder>)) -> Vec<Event> {
    vfs::install();
    let folder = TempDir::new().unwrap();
    let recorder = Recorder::mount(&folder);
    workload(&recorder);
    let (events, mut disk) = (recorder.take_events(), Disk::default());
    for event in &events {
        if let Event::Did(operation) = event {
            disk.perform(operation);
        }
    }
    let entries = fs::read_dir(&folder).unwrap().map(Result::unwrap);
    let real: Image = entries
        .map(|entry| {
            (
                entry.file_name().into_string().unwrap(),
                fs::read(entry.path()).unwrap(),
            )
        })
        .collect();
    assert!(disk.intact() == real, "the log misses an operation");
    events
}

/// Amid writes, it tries every `stride`th point.
pub fn cut_at_each_point(events: &[Event], stride: usize) {
    let chosen = fault_positions(stride).take_while(|&point| point < events.len());
    let chosen: HashSet<usize> = chosen.collect();
    let is_write = |event: &Event| matches!(event, Event::Did(Operation::Edit(_, Edit::Write(..))));
    let (mut disk, mut judge) = (Disk::default(), Judge::default());
    for (point, event) in events.iter().enumerate() {
        match *event {
            Event::Did(ref operation) => disk.perform(operation),
            Event::Asked(name, state) => judge.asked(name, state),
            Event::Promised(name, state) => judge.promised(name, state),
        }
        let is_amid_writes = is_write(event) && events.get(point + 1).is_some_and(is_write);
        let (extremes, cuts) = match event {
            _ if is_amid_writes && !chosen.contains(&point) => continue,
            _ if is_amid_writes => (vec![], CUTS_AMID_WRITES),
            Event::Did(Operation::Name(Naming::Rename { .. })) => {
                (vec![disk.synced(), disk.intact()], CUTS_AFTER_A_RENAME)
            }
            _ => (vec![disk.synced(), disk.intact()], CUTS_ELSEWHERE),
        };
        let seed = (point as u64).to_le_bytes().repeat(4);
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &seed);
        let cuts = (0..cuts).map(|_| disk.cut(&mut random));
        for image in extremes.into_iter().chain(cuts) {
            if let Err(flaw) = judge.check(&image) {
                panic!(
                    "{flaw}\nThe power was cut after event {point}:\n{}",
                    outline(&events[..=point])
                );
            }
        }
    }
    println!("{} events, {} images", events.len(), judge.images());
    assert!(judge.has_seen_a_loss, "no cut lost anything");
}

/// The last events, with runs of writes folded.
fn outline(events: &[Event]) -> String {
    let lines = events.iter().map(|event| match event {
        Event::Did(Operation::Edit(file, Edit::Write(..))) => format!("Writes to {file}"),
        Event::Asked(name, _) => format!("Asked({name:?})"),
        event => format!("{event:?}"),
    });
    let mut lines: Vec<_> = lines.collect();
    lines.dedup();
    lines[lines.len().saturating_sub(30)..].join("\n")
}
