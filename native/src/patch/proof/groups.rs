//! Whether a group comes out the same in whichever order its rows are visited.

use crate::patch::syntax::{Column, Meaning, Piece, Query, Select, rewrite, text};
use crate::sqlite::Result;
use crate::sqlite::catalog::Affinity;

/// SQL that is true of each group that does. `None` if that cannot be told.
/// `fixed` are the columns that the rows of a group have in common.
pub fn order_guard(query: &Query, select: &Select, fixed: &[Column]) -> Result<Option<String>> {
    // Elsewhere 1 equals 1.0, or 'a' equals 'A', and the first to be visited is shown.
    let has_one_spelling = |column: Column| {
        let declared = column.at.map(|at| &query.uses[column.of].table.columns[at]);
        declared.is_none_or(|it| {
            it.collation == "BINARY" && matches!(it.affinity, Affinity::Numeric | Affinity::Text)
        })
    };
    let (mut guard, mut is_known) = ("1".to_owned(), true);
    for expression in select
        .outputs
        .iter()
        .map(|it| &it.0)
        .chain([&select.having])
    {
        rewrite(expression, &mut |piece| {
            is_known &= match piece {
                Piece::Select(_) => false,
                Piece::Name(qualifier, name) => match select.meaning(qualifier.as_deref(), &name) {
                    Some(Meaning::Column(column)) => {
                        fixed.contains(&Column { at: None, ..column })
                            || fixed.contains(&column) && has_one_spelling(column)
                    }
                    other => other != Some(Meaning::Unknown),
                },
                Piece::Aggregate {
                    name, arguments, ..
                } => match &*name {
                    "count" => true,
                    "min" | "max" => select.column(arguments).is_some_and(has_one_spelling),
                    // Reals round, and integers overflow, according to their order.
                    "sum" if !arguments[0].is_any(&["DISTINCT", "ALL"]) => {
                        let value = text(arguments);
                        guard += &format!(
                            " AND typeof(sum({value})) <> 'real' AND total(abs(({value}) + 0.0)) < 9e18"
                        );
                        true
                    }
                    _ => false,
                },
            };
            Ok(Some(String::new()))
        })?;
    }
    Ok(is_known.then_some(guard))
}
