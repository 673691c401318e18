//! What is worth saying of a state: what held, less what chance explains or the rest implies.

use spectrace_model::values::ValueKind;
use strum::{EnumString, VariantArray, VariantNames};

use super::columns::{self, ColumnRole, SampleColumn, SampleValue};
use super::state::{EQUAL, GREATER, LESS, MAX_SET, NOT_NEGATED, PointState};

/// A kind of invariant that can be sought.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantArray, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Property {
    Constant,
    Set,
    Bound,
    Nonzero,
    Equality,
    Negation,
    Order,
    Linear,
    Sorted,
    Distinct,
    Implication,
}

/// Which invariants are reported.
#[derive(Clone, Debug)]
pub struct Grammar {
    pub properties: Vec<Property>,
    /// Without it, a bound is reported only if it is -1, 0 or 1.
    pub has_all_bounds: bool,
    /// A claim is dropped if chance would give it with a probability above one less this.
    pub confidence: f64,
}

/// A statement about the columns of a sample, which it names by their indices.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Claim {
    /// In order.
    OneOf(usize, Vec<SampleValue>),
    AtLeast(usize, SampleValue),
    AtMost(usize, SampleValue),
    Nonzero(usize),
    /// With the bits for how the first can compare with the second.
    Order([usize; 2], u8),
    Negation([usize; 2]),
    /// Each column with its factor, and the sum.
    Linear(Vec<(usize, SampleValue)>, SampleValue),
}

impl Default for Grammar {
    fn default() -> Self {
        Self { properties: <Property as VariantArray>::VARIANTS.into(), has_all_bounds: false, confidence: 0.95 }
    }
}

impl Grammar {
    pub(super) fn has(&self, property: Property) -> bool {
        self.properties.contains(&property)
    }
}

impl Claim {
    pub fn columns(&self) -> Vec<usize> {
        match *self {
            Claim::OneOf(column, _) | Claim::AtLeast(column, _) | Claim::AtMost(column, _) | Claim::Nonzero(column) => {
                vec![column]
            }
            Claim::Order(pair, _) | Claim::Negation(pair) => pair.into(),
            Claim::Linear(ref terms, _) => terms.iter().map(|&(column, _)| column).collect(),
        }
    }

    /// Whether the state proves it false on every row.
    pub fn never_holds_in(&self, state: &PointState, columns: &[SampleColumn]) -> bool {
        // An empty array has no facts, and one of equal elements no order, yet much holds of them.
        if self
            .columns()
            .iter()
            .any(|&column| columns[column].role != ColumnRole::Plain && state.ranges[column].absences > 0)
        {
            return false;
        }
        let column = self.columns()[0];
        let range = &state.ranges[column];
        let Some([least, greatest]) =
            range.ends.filter(|_| self.columns().iter().all(|&column| !state.ranges[column].has_unknown))
        else {
            return false;
        };
        let lacks = |value: &SampleValue| {
            !(least..=greatest).contains(value)
                || *value == 0 && !range.has_zero
                || range.values.len() <= MAX_SET && !range.values.contains(value)
        };
        match self {
            Claim::OneOf(_, values) => values.iter().all(lacks),
            Claim::AtLeast(_, bound) => greatest < *bound,
            Claim::AtMost(_, bound) => least > *bound,
            Claim::Nonzero(_) => [least, greatest] == [0; 2],
            Claim::Order(pair, orderings) => {
                state.pairs.iter().any(|other| other.columns.map(usize::from) == *pair && other.seen & orderings == 0)
            }
            Claim::Negation(_) | Claim::Linear(..) => false,
        }
    }
}

struct ClaimFinder<'a> {
    state: &'a PointState,
    columns: &'a [SampleColumn],
    grammar: &'a Grammar,
}

/// Lists the claims that a state supports, in order.
pub fn claims(state: &PointState, columns: &[SampleColumn], grammar: &Grammar) -> Vec<Claim> {
    let finder = ClaimFinder { state, columns, grammar };
    // Of columns that are always equal, the first stands for all.
    let (mut claims, mut is_leader) = (Vec::new(), vec![true; columns.len()]);
    for (pair, _) in
        finder.varying_pairs().filter(|&(_, seen)| seen & !NOT_NEGATED == EQUAL && grammar.has(Property::Equality))
    {
        if pair.iter().all(|&column| is_leader[column]) {
            claims.push(Claim::Order(pair, EQUAL));
            is_leader[pair[1]] = state.ranges[pair[0]].absences != state.ranges[pair[1]].absences;
        }
    }
    (0..columns.len()).filter(|&column| is_leader[column]).for_each(|column| finder.add_unary(column, &mut claims));
    finder.add_relations(&is_leader, &mut claims);
    claims.sort();
    claims
}

impl ClaimFinder<'_> {
    fn ends(&self, column: usize) -> Option<[SampleValue; 2]> {
        self.state.ranges[column].ends.filter(|_| !self.state.ranges[column].has_unknown)
    }

    fn varies(&self, column: usize) -> bool {
        self.ends(column).is_some_and(|[least, greatest]| least < greatest)
    }

    fn varying_pairs(&self) -> impl Iterator<Item = ([usize; 2], u8)> {
        let pairs = self.state.pairs.iter().map(|pair| (pair.columns.map(usize::from), pair.seen));
        pairs.filter(|(pair, seen)| *seen != 0 && pair.iter().all(|&column| self.varies(column)))
    }

    /// Whether there are enough samples to believe what any one would show with this probability anyway.
    fn is_significant(&self, probability: f64, columns: &[usize]) -> bool {
        let absences = columns.iter().map(|&column| self.state.ranges[column].absences).max().unwrap_or(0);
        probability.powf(self.state.samples.saturating_sub(absences) as f64) <= 1.0 - self.grammar.confidence
    }

    fn add_unary(&self, column: usize, claims: &mut Vec<Claim>) {
        let Some([least, greatest]) = self.ends(column) else { return };
        let (SampleColumn { kind, role, .. }, range, grammar) =
            (&self.columns[column], &self.state.ranges[column], self.grammar);
        let one = if *kind == ValueKind::Float { columns::value(*kind, 1_f64.to_bits() as i64) } else { 1 };
        let is_shown = |bound: SampleValue| {
            grammar.has(Property::Bound) && (grammar.has_all_bounds || [-one, 0, one].contains(&bound))
        };
        let mut add = |is_due: bool, claim: Claim| claims.extend(is_due.then_some(claim));
        let mut values = range.values.clone();
        values.sort_unstable();
        let (is_true, odds) = ([least, greatest] == [1; 2], values.len() as f64 / (values.len() + 1) as f64);
        let is_set =
            (2..=MAX_SET).contains(&values.len()) && grammar.has(Property::Set) && self.is_significant(odds, &[column]);
        match (kind, role) {
            _ if role.is_predicate() => {
                let property = if *role == ColumnRole::Distinct { Property::Distinct } else { Property::Sorted };
                add(is_true && grammar.has(property) && self.is_significant(0.5, &[column]), Claim::Nonzero(column))
            }
            (ValueKind::Pointer, _) if is_true => {
                add(grammar.has(Property::Nonzero) && self.is_significant(0.5, &[column]), Claim::Nonzero(column))
            }
            _ if least == greatest && grammar.has(Property::Constant) => add(true, Claim::OneOf(column, values)),
            (ValueKind::Pointer | ValueKind::Bool, _) => {}
            (ValueKind::Text, _) => add(is_set, Claim::OneOf(column, values)),
            _ => {
                // That an unsigned number is at least 0 is its type's doing.
                add(
                    *role != ColumnRole::Greatest && is_shown(least) && (*kind, least) != (ValueKind::Unsigned, 0),
                    Claim::AtLeast(column, least),
                );
                add(*role != ColumnRole::Least && is_shown(greatest), Claim::AtMost(column, greatest));
                let skips_zero = least < 0
                    && greatest > 0
                    && !range.has_zero
                    && *kind != ValueKind::Float
                    && grammar.has(Property::Nonzero);
                let missing_zero = 1.0 - 1.0 / (greatest - least + 1) as f64;
                add(
                    *role == ColumnRole::Plain && !is_set && skips_zero && self.is_significant(missing_zero, &[column]),
                    Claim::Nonzero(column),
                );
                add(*role == ColumnRole::Plain && is_set, Claim::OneOf(column, values));
            }
        }
    }

    fn add_relations(&self, is_leader: &[bool], claims: &mut Vec<Claim>) {
        let (grammar, mut orders) = (self.grammar, Vec::new());
        for (pair, seen) in self.varying_pairs().filter(|(pair, _)| {
            let has_order = |column: usize| !matches!(self.columns[column].kind, ValueKind::Bool | ValueKind::Text);
            pair.iter().all(|&column| is_leader[column] && has_order(column))
        }) {
            let (orderings, [one, other]) =
                (seen & !NOT_NEGATED, pair.map(|column| self.ends(column).expect("it varies")));
            // Values that never meet are seldom of one sort, and their order says no more than their ranges.
            let do_meet = one[1] > other[0] && other[1] > one[0];
            if seen & NOT_NEGATED == 0 && grammar.has(Property::Negation) {
                claims.push(Claim::Negation(pair));
            } else if (orderings & LESS == 0) != (orderings & GREATER == 0)
                && do_meet
                && grammar.has(Property::Order)
                && self.is_significant(0.5, &pair)
            {
                orders.push((pair, orderings));
            }
        }
        let mut related: Vec<Vec<usize>> =
            claims.iter().map(Claim::columns).filter(|columns| columns.len() == 2).collect();
        for hull in self.state.hulls.iter().filter(|_| grammar.has(Property::Linear)) {
            let columns: Vec<usize> = hull.columns().iter().map(|&column| column.into()).collect();
            // One stray point would make a plane of any line.
            let is_varied = |&column: &usize| {
                is_leader[column] && self.varies(column) && self.state.ranges[column].values.len() > 2
            };
            if let Some((factors, sum)) =
                (columns.iter().all(is_varied) && !related.contains(&columns)).then(|| hull.relation()).flatten()
            {
                claims.push(Claim::Linear(columns.iter().copied().zip(factors).collect(), sum));
                related.push(columns);
            }
        }
        // As the lower column, the higher one, and whether they are never equal.
        let directed = |&([one, other], orderings): &([usize; 2], u8)| {
            if orderings & LESS != 0 { (one, other, orderings == LESS) } else { (other, one, orderings == GREATER) }
        };
        for order in orders.iter().filter(|(pair, _)| !related.iter().any(|columns| columns == pair)) {
            let (low, high, is_strict) = directed(order);
            let leads_on = |(start, middle, is_first_strict): (usize, usize, bool)| {
                start == low
                    && orders
                        .iter()
                        .map(directed)
                        .any(|step| (step.0, step.1) == (middle, high) && (is_first_strict || step.2) >= is_strict)
            };
            claims.extend((!orders.iter().map(directed).any(leads_on)).then_some(Claim::Order(order.0, order.1)));
        }
    }
}
