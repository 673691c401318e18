//! Recognises the variables that a library's headers give each file, and so each new file of tests.

use crate::ir::Value;
use crate::lift::initializers::{initialized_variable, is_variable_initializer};

/// The variables of libstdc++'s `<iostream>` and of Boost.Test. Their initializers set nothing else.
const VARIABLES_OF_HEADERS: [&str; 7] = [
    "_ZStL8__ioinit",
    "_ZN5boost9unit_test12_GLOBAL__N_113unit_test_logE",
    "_ZN5boost9unit_test4data12_GLOBAL__N_127BOOST_TEST_DS_INFINITE_SIZEE",
    "_ZN5boost3nfp12_GLOBAL__N_19no_paramsE",
    "_ZN5boost4noneE",
    "_ZN5boost11optional_nsL13in_place_initE",
    "_ZN5boost11optional_nsL16in_place_init_ifE",
];

/// Says whether a function is the initializer of one of those variables.
pub fn is_header_initializer(function: Value) -> bool {
    let is_of_headers = |variable: Value| VARIABLES_OF_HEADERS.iter().any(|name| variable.name() == name.as_bytes());
    is_variable_initializer(function) && initialized_variable(function).is_some_and(is_of_headers)
}
