//! Every interleaving of a sender and a taker on the engine's own `SpinSlot`.

use loom::sync::Arc;
use loom::thread;

use self::subject::SpinSlot;

#[path = "../../src/platform/spin_slot.rs"]
mod subject;

/// Opens the spin slot for a moment, as a waiting thread does.
fn wait_once(spin_slot: &SpinSlot) -> Option<Vec<u8>> {
    spin_slot.open();
    let mut out = [0; SpinSlot::BYTES];
    let length = if spin_slot.close() {
        spin_slot.take(&mut out)
    } else {
        0
    };
    assert_eq!(spin_slot.take(&mut [0; SpinSlot::BYTES]), 0, "taken twice");
    (length > 0).then(|| out[..length].to_vec())
}

#[test]
fn exactly_the_accepted_messages_arrive_whole_and_in_order() {
    loom::model(|| {
        let spin_slot = Arc::new(SpinSlot::default());
        let shared = spin_slot.clone();
        let sender = thread::spawn(move || {
            let messages = [vec![1; 9], vec![2; 9]].into_iter();
            messages
                .filter(|message| shared.offer(message))
                .collect::<Vec<_>>()
        });
        let taken: Vec<_> = (0..2).filter_map(|_| wait_once(&spin_slot)).collect();
        assert_eq!(taken, sender.join().unwrap());
    });
}
