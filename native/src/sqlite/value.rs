//! Values, as SQLite stores them.

/// A borrowed SQLite value. Text is meant to be UTF-8, but a file may hold any bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'a [u8]),
    Blob(&'a [u8]),
}

impl<'a> Value<'a> {
    pub fn integer(self) -> Option<i64> {
        match self {
            Self::Integer(value) => Some(value),
            _ => None,
        }
    }

    /// In type and in every bit, unlike 0.0 and -0.0.
    pub fn is_identical(self, other: Self) -> bool {
        match (self, other) {
            (Self::Real(own), Self::Real(other)) => own.to_bits() == other.to_bits(),
            _ => self == other,
        }
    }

    /// The text, with invalid UTF-8 replaced; empty for other types.
    pub fn lossy_text(self) -> std::borrow::Cow<'a, str> {
        match self {
            Self::Text(bytes) => String::from_utf8_lossy(bytes),
            _ => "".into(),
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.as_bytes())
    }
}

impl From<bool> for Value<'_> {
    fn from(is_true: bool) -> Self {
        Self::Integer(is_true.into())
    }
}
