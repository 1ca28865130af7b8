//! Every interleaving of a sender and a taker on the engine's own `Hatch`.

use loom::sync::Arc;
use loom::thread;

use self::subject::Hatch;

#[path = "../../src/engine/hatch.rs"]
mod subject;

/// Opens the hatch for a moment, as a waiting thread does.
fn wait_once(hatch: &Hatch) -> Option<Vec<u8>> {
    hatch.open();
    let mut out = [0; Hatch::BYTES];
    let length = if hatch.close() {
        hatch.take(&mut out)
    } else {
        0
    };
    assert_eq!(hatch.take(&mut [0; Hatch::BYTES]), 0, "taken twice");
    (length > 0).then(|| out[..length].to_vec())
}

#[test]
fn exactly_the_accepted_messages_arrive_whole_and_in_order() {
    loom::model(|| {
        let hatch = Arc::new(Hatch::default());
        let shared = hatch.clone();
        let sender = thread::spawn(move || {
            let messages = [vec![1; 9], vec![2; 9]].into_iter();
            messages
                .filter(|message| shared.offer(message))
                .collect::<Vec<_>>()
        });
        let taken: Vec<_> = (0..2).filter_map(|_| wait_once(&hatch)).collect();
        assert_eq!(taken, sender.join().unwrap());
    });
}
