//! The reasons why a query is not patched whatever its rows are, in the words that `explainStream` shows.

use std::fmt::{self, Display};

use crate::query::Unbound;
use crate::sqlite::{Error, sys};

pub type Result<T> = std::result::Result<T, Failure>;

/// Why a step of the proof has not succeeded.
pub enum Failure {
    Refused(Refusal),
    Error(Error),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    // The file or the connection rules it out.
    NoWal,
    Utf16,
    UnorderedScans,

    // The form of the query rules it out.
    NotSelect,
    UnknownForm,
    TooLarge,
    Compound,
    Distinct,
    Window,
    UnsupportedJoin,
    RowValueIn,
    CastInValues,
    NotOrdinaryTable(String),
    UnnamedColumn,
    RowidHidden,
    Volatile(String),
    ReadsClock,
    JsonSubtype(String),
    OuterAggregate,
    NoDriver,
    NoPlainGroupColumn,
    ConstantTerm,
    AliasInSubquery,
    AliasInCondition,
    UnknownCollation(String),
    NoRanges,
    TotalBesideColumn,
    AggregateWithModifier,
    UnsupportedAggregate(String),

    // SQLite's plan for the query rules it out.
    NoIndex { table: String, column: String },
    GroupOrder,
    SubqueryPlan,
    UnknownOrder,

    // The present arguments rule it out.
    ArgumentReadsClock,
    LimitNotInteger,
    FarOffset,
}

impl Refusal {
    /// Whether the same SQL is refused with any other arguments too.
    pub fn holds_for_any_arguments(&self) -> bool {
        !matches!(
            self,
            Self::ArgumentReadsClock | Self::LimitNotInteger | Self::FarOffset
        )
    }
}

impl Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::NoWal => "The file is not in WAL mode.",
            Self::Utf16 => "The file's text is UTF-16.",
            Self::UnorderedScans => "PRAGMA reverse_unordered_selects or threads is set.",
            Self::NotSelect => "It is not a SELECT.",
            Self::UnknownForm => "It has a form that patching does not know.",
            Self::TooLarge => "It has too many subqueries, or is nested too deeply.",
            Self::Compound => "It is a compound or a recursive query.",
            Self::Distinct => "It has a DISTINCT beside a GROUP BY or an aggregate.",
            Self::Window => "It has a window function.",
            Self::UnsupportedJoin => "It has a RIGHT, FULL or NATURAL join, or joins in parentheses.",
            Self::CastInValues => "It has a view or a CTE, and a CAST in a later row of VALUES.",
            Self::RowValueIn => "It has an IN of row values.",
            Self::NotOrdinaryTable(name) => {
                return write!(out, "{name} is not an ordinary table of the main file.");
            }
            Self::UnnamedColumn => "A view or a subquery has a column without a name of its own.",
            Self::RowidHidden => "Columns hide every name of the rowid.",
            Self::Volatile(name) => return write!(out, "{name}() is not deterministic."),
            Self::ReadsClock | Self::ArgumentReadsClock => "It reads the clock or the time zone.",
            Self::JsonSubtype(name) => {
                return write!(
                    out,
                    "Whether a function in it takes the value of `{name}` for JSON or for text \
                     could change in a patch."
                );
            }
            Self::OuterAggregate => "A subquery aggregates the rows of the query around it.",
            Self::NoDriver => "Its FROM has no table, other than in subqueries that group, sort or limit.",
            Self::NoPlainGroupColumn => "Its GROUP BY has no plain column, other than from the right of a LEFT JOIN.",
            Self::ConstantTerm => "It sorts or groups by a constant.",
            Self::AliasInSubquery => "A subquery of its ORDER BY or GROUP BY names an alias.",
            Self::AliasInCondition => "A subquery of its WHERE or HAVING names an alias. Write out what that stands for.",
            Self::UnknownCollation(name) => {
                return write!(out, "It depends on the collation {name}.");
            }
            Self::NoRanges => "A primary key in it has another collation than its column.",
            Self::TotalBesideColumn => "It has a column or a subquery beside its totals. Select that in a query of its own.",
            Self::AggregateWithModifier => "An aggregate has an ORDER BY, a sum has a DISTINCT, or a min or max has a COLLATE.",
            Self::UnsupportedAggregate(name) => {
                return write!(out, "{name}() depends on the order of its rows, so it cannot be added up in pieces. Use it with a GROUP BY of columns that have an index.");
            }
            Self::NoIndex { table, column } => {
                return write!(out, "No index on {table}({column}) can find the rows of one change.");
            }
            Self::GroupOrder => "Its groups depend on the order of their rows, which one group alone is not read in.",
            Self::SubqueryPlan => "SQLite runs a subquery in another way for some rows than for all.",
            Self::UnknownOrder => "The order of its rows cannot be told from its plan. Add an ORDER BY.",
            Self::LimitNotInteger => "Its LIMIT or OFFSET is not a plain integer.",
            Self::FarOffset => "Its OFFSET is far beyond its LIMIT. Page by key.",
        })
    }
}

pub fn refuse<T>(refusal: Refusal) -> Result<T> {
    Err(Failure::Refused(refusal))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.code() {
            // SQLite has accepted the app's statement, but not what we have made of it.
            sys::SQLITE_ERROR => Self::Refused(Refusal::UnknownForm),
            _ => Self::Error(error),
        }
    }
}

impl From<Unbound> for Failure {
    fn from(why: Unbound) -> Self {
        match why {
            Unbound::Syntax => Self::Refused(Refusal::UnknownForm),
            Unbound::TooLarge => Self::Refused(Refusal::TooLarge),
            Unbound::Error(error) => error.into(),
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}
