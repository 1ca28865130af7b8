//! Any bytes, as frames and as their parameters. Nothing is run.

#![no_main]

use libfuzzer_sys::fuzz_target;
use livelite::protocol::constants::STATEMENT_SLOTS;
use livelite::wire::bytes::Decoder;
use livelite::wire::parameters::{self, Argument, Arguments, Signature};
use livelite::wire::request::{self, Request};

fuzz_target!(|bytes: &[u8]| {
    let mut frames = Decoder::new(bytes);
    while let Ok(frame) = request::decode(&mut frames) {
        if let Request::Select(call, _)
        | Request::Execute(call)
        | Request::Batch { call, .. }
        | Request::OpenCursor { call, .. }
        | Request::Listen { call, .. } = frame.request
        {
            assert!(call.slot < STATEMENT_SLOTS);
            let names = [Some(":a"), Some("@é"), Some("$a"), Some("?4"), None];
            let names = names.map(|name| name.map(str::to_owned));
            read_sets(call.parameters, &names[..call.slot % (names.len() + 1)]);
        }
    }
});

fn read_sets(sets: &[u8], names: &[Option<String>]) {
    let (mut sets, mut arguments) = (Decoder::new(sets), Arguments::new());
    let signature = Signature {
        names: names.to_vec(),
        places: None,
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
