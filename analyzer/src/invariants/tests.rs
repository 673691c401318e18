//! Checks inferred invariants against the samples that they came from, on random calls.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use spectrace_model::values::{ObservedValues, Phase, ValueKind, Variable};

use super::claims::Claim;
use super::columns::{ABSENT, SampleValue, UNKNOWN};
use super::state::PointState;
use super::*;
use crate::suites::{TestFeatures, TestPool};

/// An exit, and its numbers.
type Call = (u32, Vec<Option<i64>>);

const FUNCTION: FunctionId = FunctionId(0);

/// Makes the catalog of a function of `x`, `y` and the float `f`, which also leaves a result and the array `a`.
fn catalog() -> FunctionCatalog {
    let variable = |name: &str, kind, phase| Variable {
        name: name.into(),
        type_name: String::new(),
        kind,
        is_array: name == "a",
        phase,
    };
    let variables = vec![
        variable("x", ValueKind::Signed, Phase::Argument),
        variable("y", ValueKind::Signed, Phase::Argument),
        variable("f", ValueKind::Float, Phase::Argument),
        variable("a", ValueKind::Signed, Phase::State),
        variable("return", ValueKind::Signed, Phase::Result),
    ];
    let mut catalog = FunctionCatalog::default();
    let observed = ObservedValues { first_slot: 1, variables, exits: vec![10, 20] };
    catalog.functions.push(ObservedFunction::new("f".into(), Default::default(), observed, false));
    catalog
}

fn row(catalog: &FunctionCatalog, call: &Call) -> Vec<SampleValue> {
    let layout = &catalog.functions[FUNCTION].layouts[1];
    let mut row = vec![0; layout.columns.len()];
    layout.read(&call.1, &mut row, |_, _, _| ()).unwrap();
    row
}

fn summary(catalog: &FunctionCatalog, calls: &[Call]) -> SampleSummary {
    let of_exit = |exit: u32| {
        let mut state = PointState::new(&catalog.functions[FUNCTION].layouts[1].columns);
        calls.iter().filter(|call| call.0 == exit).for_each(|call| state.add(&row(catalog, call)));
        (state.samples > 0).then(|| ((FUNCTION, Some(exit)), state.witnesses()))
    };
    SampleSummary { points: (0..2).filter_map(of_exit).collect() }
}

fn invariants<'a>(
    catalog: &FunctionCatalog,
    tests: impl Iterator<Item = &'a [Call]>,
    grammar: &Grammar,
) -> Vec<Invariant> {
    let mut abstraction = OperationalAbstraction::default();
    tests.for_each(|calls| _ = abstraction.add(catalog, &summary(catalog, calls)));
    abstraction.invariants(catalog, FUNCTION, grammar)
}

/// `None` if it speaks of something that is absent.
fn holds(claim: &Claim, row: &[SampleValue]) -> Option<bool> {
    let values: Vec<SampleValue> = claim.columns().into_iter().map(|column| row[column]).collect();
    (!values.contains(&ABSENT)).then(|| match claim {
        _ if values.contains(&UNKNOWN) => false,
        Claim::OneOf(_, set) => set.contains(&values[0]),
        Claim::AtLeast(_, bound) => values[0] >= *bound,
        Claim::AtMost(_, bound) => values[0] <= *bound,
        Claim::Nonzero(_) => values[0] != 0,
        Claim::Order(_, orderings) => orderings >> (values[0].cmp(&values[1]) as i8 + 1) & 1 == 1,
        Claim::Negation(_) => values[0] == -values[1],
        Claim::Linear(terms, sum) => {
            terms.iter().map(|&(column, factor)| factor * row[column]).sum::<SampleValue>() == *sum
        }
    })
}

/// Calls that mostly follow one rule, so that there is something to find.
fn calls() -> impl Strategy<Value = Vec<Call>> {
    let float = prop_oneof![30 => Just(-1.0), 30 => Just(0.5), 1 => Just(f64::NAN)];
    let call = (-2..6_i64, prop::option::weighted(0.95, -3..4_i64), float, vec(0..4_i64, 0..4), 0..40);
    (vec(call, 0..40), [-2..3_i64, -1..2, -1..2], any::<bool>()).prop_map(|(calls, [of_x, of_y, constant], sorts)| {
        let numbers = |(x, y, float, mut array, luck): (i64, Option<i64>, f64, Vec<i64>, i32)| {
            array.sort_by_key(|&element| element * i64::from(sorts));
            let result = of_x * x + of_y * y.unwrap_or(0) + constant + i64::from(luck == 0);
            let rest = [float.to_bits() as i64, array.len() as i64].into_iter().chain(array).chain([result]);
            (u32::from(x < 0), [Some(x), y].into_iter().chain(rest.map(Some)).collect())
        };
        calls.into_iter().map(numbers).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..Default::default() })]

    #[test]
    fn merged_summaries_say_what_one_pass_does_and_nothing_false(calls in calls(), len in 1..9_usize, has_all_bounds: bool) {
        let (catalog, grammar) = (catalog(), Grammar { has_all_bounds, ..Grammar::default() });
        let merged = invariants(&catalog, calls.chunks(len).rev(), &grammar);
        prop_assert_eq!(&merged, &invariants(&catalog, [&calls[..]].into_iter(), &grammar));

        let columns = &catalog.functions[FUNCTION].layouts[1].columns;
        let mut one_pass = PointState::new(columns);
        calls.iter().for_each(|call| one_pass.add(&row(&catalog, call)));
        let mut direct = claims::claims(&one_pass, columns, &grammar);
        direct.retain(|claim| claim.columns().iter().any(|&column| !columns[column].is_at_entry));
        prop_assert!(direct.iter().eq(merged.iter().filter(|one| one.point == ProgramPoint::AllExits).map(|one| &one.claim)));

        for (invariant, call) in merged.iter().flat_map(|invariant| calls.iter().map(move |call| (invariant, call))) {
            let row = row(&catalog, call);
            let applies = match &invariant.point {
                ProgramPoint::Exit(_, Some(condition)) => holds(condition, &row) == Some(true),
                ProgramPoint::Exit(exit, None) => *exit == call.0,
                _ => true,
            };
            prop_assert!(!applies || holds(&invariant.claim, &row) != Some(false), "{:?} on {:?}", invariant, call);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_minimized_suite_has_the_same_invariants_and_needs_each_test(calls in calls(), len in 1..4_usize) {
        let (catalog, grammar, criteria) = (catalog(), Grammar::default(), "operational".parse().unwrap());
        let chunks = Vec::from_iter(calls.chunks(len));
        let mut tests = vec![TestFeatures::default(); chunks.len()];
        tests.iter_mut().zip(&chunks).for_each(|(test, calls)| test.summary = summary(&catalog, calls));
        let all = Vec::from_iter(0..tests.len());
        let kept = TestPool { tests: &tests, catalog: &catalog, grammar: &grammar }.minimize(&criteria, &all);
        let of = |suite: &[usize]| invariants(&catalog, suite.iter().map(|&test| chunks[test]), &grammar);
        prop_assert_eq!(of(&kept), of(&all));
        for place in 0..kept.len() {
            prop_assert_ne!(of(&[&kept[..place], &kept[place + 1..]].concat()), of(&all));
        }
    }

    #[test]
    fn an_array_is_distinct_if_no_two_elements_are_equal(array in vec(0..9_i64, 2..6)) {
        let numbers = [0, 0, 0, array.len() as i64].into_iter().chain(array.iter().copied()).chain([0]);
        let found = row(&catalog(), &(0, numbers.map(Some).collect()));
        let repeats = (1..array.len()).any(|end| array[..end].contains(&array[end]));
        prop_assert_eq!(found[found.len() - 2], SampleValue::from(!repeats));
    }
}

#[test]
fn a_summary_does_not_grow_with_the_calls() {
    let catalog = catalog();
    let call = |x: i64| (0, [x, x % 7, 0, 1, -x, 3 * x - 2 * (x % 7) + 2].map(Some).into());
    let calls: Vec<Call> = (0..10_000).map(call).collect();
    assert!(summary(&catalog, &calls).points[0].1.rows.len() < 20);
    let found = invariants(&catalog, [&calls[..]].into_iter(), &Grammar::default());
    let found: Vec<String> =
        found.iter().map(|invariant| invariant.statement(&catalog.functions[FUNCTION]).expression).collect();
    assert!(found.contains(&"return == 3 * x - 2 * y + 2".into()), "{found:?}");
}
