//! Writes the table that `src/lib.rs` reads.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Write;
use std::path::Path;

use icu_collator::provider::CollationTailoringV1;
use icu_provider::prelude::*;
use lzma_rust2::{LzmaOptions, LzmaWriter};

/// ICU4X's own provider cannot list what it has.
struct Listed;

const _: () = {
    use icu_collator_data::*;
    mod icu {
        pub use {icu_collator as collator, icu_collections as collections};
    }
    make_provider!(Listed);
    impl_collation_tailoring_v1!(Listed, ITER);
};

fn compress(bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut options = LzmaOptions::with_preset(9);
    // Most of it is 32-bit numbers, and none has over 256 KB.
    (options.lc, options.lp, options.dict_size) = (0, 2, 1 << 18);
    let mut writer = LzmaWriter::new_use_header(Vec::new(), &options, Some(bytes.len() as u64))?;
    writer.write_all(bytes)?;
    writer.finish()
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    // Several locales can share one tailoring.
    let mut names = BTreeMap::<Vec<u8>, Vec<(String, String)>>::new();
    for id in IterableDataProvider::<CollationTailoringV1>::iter_ids(&Listed)? {
        let found: DataResponse<CollationTailoringV1> = Listed.load(DataRequest {
            id: id.as_borrowed(),
            ..Default::default()
        })?;
        let name = (id.locale.to_string(), id.marker_attributes.as_str().into());
        let bytes = postcard::to_allocvec(found.payload.get())?;
        names.entry(bytes).or_default().push(name);
    }
    let mut table = Vec::new();
    for (bytes, names) in names {
        table.push((names, compress(&bytes)?));
    }
    let file = Path::new(&std::env::var("OUT_DIR")?).join("table");
    Ok(std::fs::write(file, postcard::to_allocvec(&table)?)?)
}
