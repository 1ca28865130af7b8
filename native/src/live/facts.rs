//! What is known of the columns in a row of a join.
//!
//! Knowing less is always safe, so whatever outgrows a limit is forgotten.

use std::sync::Arc;

use crate::changes::Collation;
use crate::sqlite::catalog::Affinity;

const MAX_CASES: usize = 32;
/// One case holds at most so many facts, and as many equalities.
const MAX_FACTS: usize = 128;

/// A column of one item of a FROM clause, whose values come straight from a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    pub item: usize,
    /// `None` is the rowid.
    pub column: Option<usize>,
    pub affinity: Affinity,
    pub collation: Collation,
}

impl Field {
    /// Whether `=` between the two converts neither, and means what it means for each.
    fn compares_like(self, other: Self) -> bool {
        self.affinity == other.affinity && self.collation == other.collation
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Is,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    NotNull,
    /// The column, taken as a condition, has this value.
    Truth {
        value: bool,
        or_null: bool,
    },
}

impl Comparison {
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }

    /// The same order with and without equality, if this is an order.
    pub fn loose_and_strict(self) -> Option<(Self, Self)> {
        match self {
            Self::Less | Self::LessOrEqual => Some((Self::LessOrEqual, Self::Less)),
            Self::Greater | Self::GreaterOrEqual => Some((Self::GreaterOrEqual, Self::Greater)),
            _ => None,
        }
    }
}

/// A comparison with any one of some literals and parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    pub comparison: Comparison,
    /// These are encoded as the members of a list.
    pub literals: Vec<u8>,
    pub parameters: Vec<usize>,
}

/// The field passes the test, when texts are compared by this collation.
#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub field: Field,
    pub collation: Collation,
    pub test: Arc<Test>,
}

impl Fact {
    /// Whether it also holds for every value that the column finds equal.
    pub fn holds_for_equals(&self) -> bool {
        self.collation == self.field.collation
    }

    /// The same test, made of another field.
    pub fn moved_to(&self, field: Field) -> Self {
        Self {
            field,
            ..self.clone()
        }
    }
}

#[derive(Clone, Debug, Default)]
struct Case {
    facts: Vec<Fact>,
    /// The first equals the second, and so neither is NULL.
    links: Vec<(Field, Field)>,
}

/// Alternative cases, of which at least one holds in full. There is always a case.
#[derive(Clone, Debug)]
pub struct Facts(Vec<Case>);

impl Default for Facts {
    /// By default, nothing is known.
    fn default() -> Self {
        Self(vec![Case::default()])
    }
}

impl Facts {
    pub fn of(fact: Fact) -> Self {
        let (facts, links) = (vec![fact], Vec::new());
        Self(vec![Case { facts, links }])
    }

    pub fn equality(first: Field, second: Field) -> Self {
        let mut facts = Self::default();
        if first.compares_like(second) {
            facts.0[0].links = vec![(first, second), (second, first)];
        }
        facts
    }

    /// Where the cases would be too many, it is `other` that loses some precision.
    pub fn and(mut self, other: &Self) -> Self {
        if self.0.len() * other.0.len() > MAX_CASES {
            return self.and(&other.common());
        }
        if let [only] = &other.0[..] {
            self.0.iter_mut().for_each(|case| case.add(only));
            return self;
        }
        let with = |case: &Case| self.clone().and(&Self(vec![case.clone()])).0;
        Self(other.0.iter().flat_map(with).collect())
    }

    pub fn all(parts: impl Iterator<Item = Self>) -> Self {
        parts.reduce(|all, part| all.and(&part)).unwrap_or_default()
    }

    pub fn any(alternatives: impl IntoIterator<Item = Self>) -> Self {
        let mut cases = Vec::<Case>::new();
        for case in alternatives.into_iter().flat_map(|facts| facts.0) {
            if cases.iter().any(|known| known.covers(&case)) {
                continue;
            }
            cases.retain(|known| !case.covers(known));
            if !cases.iter_mut().any(|known| known.merge_list(&case)) {
                cases.push(case);
            }
            if cases.len() > MAX_CASES {
                cases = Self(cases).common().0;
            }
        }
        if cases.is_empty() {
            Self::default()
        } else {
            Self(cases)
        }
    }

    /// Adds what follows from the equalities.
    pub fn closed(mut self) -> Self {
        self.0.iter_mut().for_each(Case::close);
        self
    }

    /// Replaces each fact with any number of others, and forgets the equalities.
    pub fn map<I: IntoIterator<Item = Fact>>(&self, replace: impl Fn(&Fact) -> I) -> Self {
        Self::any(self.0.iter().map(|case| {
            let mut mapped = Case::default();
            for fact in case.facts.iter().flat_map(&replace) {
                add(&mut mapped.facts, &fact);
            }
            Self(vec![mapped])
        }))
    }

    /// Keeps only the facts about the columns of one item.
    pub fn about(&self, item: usize) -> Self {
        self.map(|fact| (fact.field.item == item).then(|| fact.clone()))
    }

    pub fn forget(&mut self, item: usize) {
        for case in &mut self.0 {
            case.facts.retain(|fact| fact.field.item != item);
        }
    }

    pub fn without_equalities(&self) -> Self {
        self.map(|fact| Some(fact.clone()))
    }

    pub fn cases(&self) -> impl Iterator<Item = &[Fact]> {
        self.0.iter().map(|case| &case.facts[..])
    }

    /// What holds in every case.
    fn common(&self) -> Self {
        let mut common = self.0[0].clone();
        for case in &self.0[1..] {
            common.facts.retain(|fact| case.facts.contains(fact));
            common.links.retain(|link| case.links.contains(link));
        }
        Self(vec![common])
    }
}

impl Case {
    fn add(&mut self, other: &Self) {
        other.facts.iter().for_each(|it| add(&mut self.facts, it));
        other.links.iter().for_each(|it| add(&mut self.links, it));
    }

    /// Whether it holds whenever `other` does.
    fn covers(&self, other: &Self) -> bool {
        self.facts.iter().all(|fact| other.facts.contains(fact))
            && self.links.iter().all(|link| other.links.contains(link))
    }

    /// Makes `a IN (1, 2)` of `a = 1 OR a = 2`, if that is all that the two say.
    fn merge_list(&mut self, other: &Self) -> bool {
        let ([own], [theirs]) = (&mut self.facts[..], &other.facts[..]) else {
            return false;
        };
        let fits = self.links.is_empty()
            && (own.field, own.collation) == (theirs.field, theirs.collation)
            && [own.test.comparison, theirs.test.comparison] == [Comparison::Equal; 2];
        if fits {
            let test = Arc::make_mut(&mut own.test);
            test.literals.extend(&theirs.test.literals);
            test.parameters.extend(&theirs.test.parameters);
        }
        fits
    }

    fn close(&mut self) {
        let mut next = 0;
        while let Some(fact) = self.facts.get(next).cloned() {
            for &(from, to) in &self.links {
                if from == fact.field && fact.holds_for_equals() {
                    add(&mut self.facts, &fact.moved_to(to));
                }
            }
            next += 1;
        }
    }
}

fn add<T: Clone + PartialEq>(known: &mut Vec<T>, item: &T) {
    if known.len() < MAX_FACTS && !known.contains(item) {
        known.push(item.clone());
    }
}
