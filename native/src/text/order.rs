//! The orders of the two collations, with the strengths that Android gives them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::{LazyLock, OnceLock};

use icu_collator::options::{CollatorOptions, Strength};
use icu_collator::preferences::CollationNumericOrdering;
use icu_collator::provider::{Baked, CollationMetadataV1};
use icu_collator::{CollatorBorrowed, CollatorPreferences};
use icu_provider::prelude::*;

use super::mark_runs::without_long_runs;
use crate::platform::sync::Mutex;

/// ICU4X steps back through the start that two texts share, which takes quadratic time over marks,
/// digits and some letters. Texts that share this many bytes are compared by their keys.
const LONG_START: usize = 2048;

/// A collation's order. Each exists once, so locales that share their rules have the same one.
pub struct Order {
    rules: String,
    collator: CollatorBorrowed<'static>,
    preferences: CollatorPreferences,
    /// The same rules with accents and case, which only a long run of marks needs.
    finer: OnceLock<CollatorBorrowed<'static>>,
}

impl Order {
    /// The order of UNICODE, which is the root locale's. Letters count first, then accents, then case.
    pub fn unicode() -> &'static Self {
        static ORDER: LazyLock<Order> =
            LazyLock::new(|| Order::new("UNICODE".into(), Default::default(), Strength::Tertiary));
        &ORDER
    }

    /// The order of LOCALIZED, in which only letters count.
    pub(super) fn localized(preferences: CollatorPreferences) -> &'static Self {
        static KNOWN: Mutex<Vec<&'static Order>> = Mutex::new(Vec::new());
        let (rules, mut known) = (rules_of(preferences), KNOWN.lock());
        if let Some(order) = known.iter().find(|order| order.rules == rules) {
            return order;
        }
        let order = Box::leak(Box::new(Self::new(rules, preferences, Strength::Primary)));
        known.push(order);
        order
    }

    fn new(rules: String, preferences: CollatorPreferences, strength: Strength) -> Self {
        Self {
            rules,
            collator: collator_of(preferences, strength),
            preferences,
            finer: OnceLock::new(),
        }
    }

    /// What is not UTF-8 counts as U+FFFD.
    pub fn compare(&self, left: &[u8], right: &[u8]) -> Ordering {
        let (left, right) = (self.prepared(left), self.prepared(right));
        if left.len() >= LONG_START && left.get(..LONG_START) == right.get(..LONG_START) {
            return self.compare_keys(&left, &right);
        }
        self.collator.compare_utf8(&left, &right)
    }

    #[cold]
    fn compare_keys(&self, left: &[u8], right: &[u8]) -> Ordering {
        if left == right {
            return Ordering::Equal;
        }
        key_of(&self.collator, left).cmp(&key_of(&self.collator, right))
    }

    /// Appends bytes that compare as `text` does. None of them is 0.
    pub fn append_key(&self, text: &[u8], out: &mut Vec<u8>) {
        let Ok(()) = self
            .collator
            .write_sort_key_utf8_to(&self.prepared(text), out);
    }

    fn prepared<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        without_long_runs(text, |sample| {
            let finer =
                (self.finer).get_or_init(|| collator_of(self.preferences, Strength::Tertiary));
            key_of(finer, sample.as_bytes())
        })
    }
}

fn key_of(collator: &CollatorBorrowed<'_>, text: &[u8]) -> Vec<u8> {
    let mut key = Vec::new();
    let Ok(()) = collator.write_sort_key_utf8_to(text, &mut key);
    key
}

fn collator_of(preferences: CollatorPreferences, strength: Strength) -> CollatorBorrowed<'static> {
    let mut options = CollatorOptions::default();
    options.strength = Some(strength);
    new_collator(preferences, options).expect("every locale falls back to the root")
}

#[cfg(not(target_family = "wasm"))]
fn new_collator(
    preferences: CollatorPreferences,
    options: CollatorOptions,
) -> Result<CollatorBorrowed<'static>, DataError> {
    CollatorBorrowed::try_new(preferences, options)
}

/// The same data, in a form that is a smaller download.
#[cfg(target_family = "wasm")]
fn new_collator(
    preferences: CollatorPreferences,
    options: CollatorOptions,
) -> Result<CollatorBorrowed<'static>, DataError> {
    let data = livelite_tailorings::Compressed;
    let collator = icu_collator::Collator::try_new_unstable(&data, preferences, options)?;
    Ok(Box::leak(Box::new(collator)).as_borrowed())
}

/// Names the data that a collator finds for `preferences`, by looking as it does.
fn rules_of(preferences: CollatorPreferences) -> String {
    let locale = CollationMetadataV1::make_locale(preferences.locale_preferences);
    let find = |kind: &str| {
        let attributes = DataMarkerAttributes::try_from_str(kind).ok()?;
        let request = DataRequest {
            id: DataIdentifierBorrowed::for_marker_attributes_and_locale(attributes, &locale),
            ..Default::default()
        };
        let found: DataResponse<CollationMetadataV1> = Baked.load(request).ok()?;
        Some(format!(
            "{} {kind}",
            found.metadata.locale.as_ref().unwrap_or(&locale)
        ))
    };
    let data = preferences
        .collation_type
        .and_then(|kind| find(kind.as_str()));
    let is_numeric = preferences.numeric_ordering == Some(CollationNumericOrdering::True);
    data.or_else(|| find("")).unwrap_or_default() + if is_numeric { " numeric" } else { "" }
}

impl PartialEq for Order {
    fn eq(&self, other: &Self) -> bool {
        self.rules == other.rules
    }
}

impl Eq for Order {}

impl fmt::Debug for Order {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.rules)
    }
}
