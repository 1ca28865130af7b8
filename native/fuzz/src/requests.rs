//! Any bytes, as frames and as their parameters. Nothing is run.

#![no_main]

use libfuzzer_sys::fuzz_target;
use livelite::protocol::constants::STATEMENT_SLOTS;
use livelite::protocol::operation::*;
use livelite::wire::bytes::Decoder;
use livelite::wire::parameters::{self, Argument, Arguments, Places, Signature};
use livelite::wire::{options, request, transfer};

fuzz_target!(|bytes: &[u8]| {
    let mut frames = Decoder::new(bytes);
    while let Ok(mut frame) = request::decode(&mut frames) {
        let body = &mut frame.body;
        match frame.operation {
            OPEN | OPEN_STAGE => drop(options::open_options(body)),
            REKEY => drop(options::key(body)),
            BACKUP | EXPORT | PREPARE_RESTORE => drop(transfer::copying(frame.operation, body)),
            OPEN_BLOB | WRITE_BLOB => drop((transfer::address(body), transfer::byte_range(body))),
            LISTEN => drop(request::listener_kind(body)),
            OPEN_CURSOR => drop(body.u32()),
            _ => {}
        }
        if let Ok(slot) = request::slot(body) {
            assert!(slot < STATEMENT_SLOTS);
            let names = [Some(":a"), Some("@é"), Some("$a"), Some("?4"), None];
            let names = names.map(|name| name.map(str::to_owned));
            read_sets(body.rest(), &names[..slot % (names.len() + 1)]);
        }
    }
});

fn read_sets(sets: &[u8], names: &[Option<String>]) {
    let (mut sets, mut arguments) = (Decoder::new(sets), Arguments::new());
    let signature = Signature {
        names: names.to_vec(),
        places: Places::InOrder,
    };
    while parameters::read(&mut sets, &signature, &mut arguments).is_ok() {
        assert_eq!(arguments.len(), names.len());
        for argument in &arguments {
            if let Argument::List(list) = argument {
                let mut encoded = Vec::new();
                (list.members()).for_each(|value| parameters::write_value(&mut encoded, value));
                assert!(list.0.starts_with(&encoded), "members changed in decoding");
            }
        }
    }
}
