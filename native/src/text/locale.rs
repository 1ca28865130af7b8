//! The names of locales, as apps give them and as Android stores them.

use std::fmt;

use icu_locale::LocaleExpander;
use icu_locale::subtags::Language;

use super::Order;

/// Java's codes, which Android still stores.
const OLD_CODES: [(&str, &str); 3] = [("iw", "he"), ("in", "id"), ("ji", "yi")];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Locale {
    /// As Java prints it, such as `sv_SE` or `zh_TW_#Hant`. The root's is empty.
    pub name: String,
    pub order: &'static Order,
}

impl Locale {
    pub fn root() -> Self {
        Self::of(&icu_locale::Locale::UNKNOWN)
    }

    /// Takes BCP 47, and the spellings of Flutter, Java and POSIX. `None` for an unknown language.
    pub fn parse(name: &str) -> Option<Self> {
        let name = name.split(['.', '@']).next()?;
        if ["", "root", "C", "POSIX"].contains(&name) {
            return Some(Self::root());
        }
        let locale: icu_locale::Locale = as_tag(name).parse().ok()?;
        let language = locale.id.language;
        (language.is_unknown() || is_known(language)).then(|| Self::of(&locale))
    }

    fn of(locale: &icu_locale::Locale) -> Self {
        Self {
            name: as_java_prints(locale),
            order: Order::localized(locale.into()),
        }
    }
}

impl fmt::Display for Locale {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.name {
            "" => formatter.write_str("the root locale"),
            name => write!(formatter, "the locale {name}"),
        }
    }
}

fn is_known(language: Language) -> bool {
    let expander = LocaleExpander::new_extended();
    expander.get_likely_script(&language.into()).is_some()
}

/// Java puts the script and the extensions after a `#`.
fn as_tag(name: &str) -> String {
    fn split(text: &str) -> impl Iterator<Item = &str> {
        text.split(['_', '-']).filter(|part| !part.is_empty())
    }
    let (head, tail) = name.split_once('#').unwrap_or((name, ""));
    let (mut parts, mut tail): (Vec<_>, _) = (split(head).collect(), split(tail).peekable());
    if let Some(language) = parts.first_mut() {
        let renamed = OLD_CODES.iter().find(|(old, _)| old == language);
        *language = renamed.map_or(*language, |(_, new)| new);
        // As in `th_TH_TH`, whose variant no tag can hold.
        if matches!(parts[..], [_, region, variant] if region.len() == 2 && variant.len() == 2) {
            parts.pop();
        }
        parts.splice(1..1, tail.next_if(|script| script.len() == 4));
    }
    parts.extend(tail);
    parts.join("-")
}

fn as_java_prints(locale: &icu_locale::Locale) -> String {
    let id = &locale.id;
    let mut tail: Vec<_> = id.script.iter().map(|it| it.to_string()).collect();
    tail.extend((!locale.extensions.is_empty()).then(|| locale.extensions.to_string()));
    let mut parts = vec![
        id.language.to_string(),
        id.region.map(|it| it.to_string()).unwrap_or_default(),
    ];
    parts.extend(id.variants.iter().map(|it| it.to_string()));
    parts.extend((!tail.is_empty()).then(|| format!("#{}", tail.join("_"))));
    match parts.join("_").trim_end_matches('_') {
        "und" => String::new(),
        name => name.to_owned(),
    }
}
