//! ICU4X's collation data, with each locale's *tailoring* compressed until it is used.
//!
//! The tailorings are a quarter of what a page downloads, and LZMA makes them 95 KB smaller
//! than gzip does. They stay in the module, so that any file opens without the network.

use std::io::Read;

use icu_collator::provider::*;
use icu_locale_fallback::LocaleFallbacker;
use icu_normalizer::provider::{self as normalizer, NormalizerNfdDataV1, NormalizerNfdTablesV1};
use icu_provider::buf::BufferFormat;
use icu_provider::prelude::*;
use lzma_rust2::LzmaReader;

/// Answers as ICU4X's own providers do.
pub struct Compressed;

/// Each tailoring's locales and kinds, and its bytes.
type Table = Vec<(Vec<(&'static str, &'static str)>, &'static [u8])>;

fn table() -> Table {
    let bytes = include_bytes!(concat!(env!("OUT_DIR"), "/table"));
    postcard::from_bytes(bytes).expect("build.rs wrote it")
}

fn decompress(compressed: &[u8]) -> Box<[u8]> {
    let mut bytes = Vec::new();
    let reader = LzmaReader::new_mem_limit(compressed, u32::MAX, None);
    (reader.and_then(|mut it| it.read_to_end(&mut bytes))).expect("build.rs wrote it");
    bytes.into()
}

impl DataProvider<CollationTailoringV1> for Compressed {
    fn load(&self, request: DataRequest) -> Result<DataResponse<CollationTailoringV1>, DataError> {
        let (table, kind) = (table(), request.id.marker_attributes.as_str());
        let fallbacker =
            LocaleFallbacker::new().for_config(CollationTailoringV1::INFO.fallback_config);
        let mut parents = fallbacker.fallback_for(*request.id.locale);
        let mut locale = *request.id.locale;
        loop {
            let name = locale.to_string();
            if let Some((_, bytes)) = table.iter().find(|it| it.0.contains(&(&name, kind))) {
                let bytes = DataPayload::from_owned_buffer(decompress(bytes));
                return Ok(DataResponse {
                    payload: bytes.into_deserialized(BufferFormat::Postcard1)?,
                    metadata: Default::default(),
                });
            }
            if locale.is_unknown() {
                return Err(DataErrorKind::IdentifierNotFound.into_error());
            }
            locale = *parents.get();
            parents.step();
        }
    }
}

macro_rules! delegate {
    ($provider:path: $($marker:ty),+) => {$(
        impl DataProvider<$marker> for Compressed {
            fn load(&self, request: DataRequest) -> Result<DataResponse<$marker>, DataError> {
                $provider.load(request)
            }
        }
    )+};
}

delegate!(Baked: CollationRootV1, CollationSpecialPrimariesV1, CollationJamoV1);
delegate!(Baked: CollationMetadataV1, CollationDiacriticsV1, CollationReorderingV1);
delegate!(normalizer::Baked: NormalizerNfdDataV1, NormalizerNfdTablesV1);

#[cfg(test)]
mod tests {
    use super::*;

    fn tailoring(
        provider: &impl DataProvider<CollationTailoringV1>,
        (locale, kind): (&str, &str),
    ) -> Option<DataPayload<CollationTailoringV1>> {
        let locale = DataLocale::try_from_str(locale).unwrap();
        let kind = DataMarkerAttributes::from_str_or_panic(kind);
        let id = DataIdentifierBorrowed::for_marker_attributes_and_locale(kind, &locale);
        let metadata = Default::default();
        Some(provider.load(DataRequest { id, metadata }).ok()?.payload)
    }

    #[test]
    fn each_locale_gets_the_tailoring_that_it_gets_natively() {
        let letters = || 'a'..='z';
        let languages: Vec<_> = letters()
            .flat_map(|first| letters().map(move |second| format!("{first}{second}")))
            .collect();
        let regional =
            "zh-TW zh-HK zh-Hant-MO yue yue-Hans sr-ME sr-Latn-RS nb-NO fa-AF de-AT-1996";
        let kinds = ["", "phonebk", "stroke", "trad", "emoji", "search"];
        let mut names: Vec<_> = table().into_iter().flat_map(|it| it.0).collect();
        assert_eq!(names.len(), 102);
        for locale in languages.iter().map(|it| &**it).chain(regional.split(' ')) {
            names.extend(kinds.map(|kind| (locale, kind)));
        }
        for name in names {
            let is_same = tailoring(&Compressed, name) == tailoring(&Baked, name);
            assert!(is_same, "{name:?}");
        }
    }
}
