//! Offers the rules of `crate::text` to SQL. What an extension defines under the same name wins.

mod android;
mod collations;
mod drift;
mod standard;
mod tokenizer;

use super::{Connection, Result};

impl Connection {
    pub(super) fn add_text_rules(&self) -> Result<()> {
        self.offer_collations()?;
        self.add_text_functions()?;
        self.add_drift_functions()?;
        self.add_tokenizer()
    }
}
