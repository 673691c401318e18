//! Random functions from a number to a number, and edits to their statements.
//!
//! They are written in C or in Rust. Each value stays small, so nothing overflows, and a function calls only later
//! ones, so each call ends.

use std::ops::Range;

use fastrand::Rng;

use crate::subject::Language;

pub const FUNCTIONS: usize = 6;
/// A `switch` is on the remainder by this.
const CASES: u32 = 5;

pub type Block = Vec<Statement>;

#[derive(Clone, Debug)]
pub enum Statement {
    Assign { operator: char, operand: u32 },
    Call(usize),
    If { divisor: u32, limit: u32, then: Block, otherwise: Block },
    Loop { times: u32, body: Block },
    Switch { cases: Vec<(u32, Block)>, default: Block },
    ReturnIf { divisor: u32 },
}

use Statement::{Assign, Call, If, Loop, ReturnIf, Switch};

pub fn function(index: usize, random: &mut Rng) -> Block {
    (0..3).map(|_| statement(2, &(index + 1..FUNCTIONS), random)).collect()
}

fn block(depth: u32, callees: &Range<usize>, random: &mut Rng) -> Block {
    (0..random.u8(1..=2)).map(|_| statement(depth, callees, random)).collect()
}

fn statement(depth: u32, callees: &Range<usize>, random: &mut Rng) -> Statement {
    let inner = |random: &mut Rng| block(depth - 1, callees, random);
    match random.u8(..if depth == 0 { 6 } else { 12 }) {
        0 if !callees.is_empty() => Call(random.usize(callees.clone())),
        1 => ReturnIf { divisor: random.u32(3..9) },
        ..6 => Assign { operator: ['+', '*', '^', '|'][random.usize(..4)], operand: random.u32(2..100) },
        6..8 => {
            If { divisor: random.u32(3..7), limit: random.u32(1..3), then: inner(random), otherwise: inner(random) }
        }
        8 => Loop { times: random.u32(1..4), body: block(0, &(0..0), random) },
        _ => {
            let first = random.u32(..CASES);
            let cases = (0..2).map(|offset| ((first + offset) % CASES, inner(random))).collect();
            Switch { cases, default: inner(random) }
        }
    }
}

/// Says what it did, or gives `None` if the edit that was drawn does not fit the place.
pub fn edit(functions: &mut [Block], random: &mut Rng) -> Option<String> {
    let index = random.usize(..FUNCTIONS);
    let old = render(&functions[index], Language::C);
    edit_block(&mut functions[index], &(index + 1..FUNCTIONS), random);
    let new = render(&functions[index], Language::C);
    (old != new).then(|| format!("f{index} was `{old}` and is `{new}`").replace('\n', " "))
}

fn edit_block(body: &mut Block, callees: &Range<usize>, random: &mut Rng) {
    if body.is_empty() {
        return body.push(statement(1, callees, random));
    }
    let at = random.usize(..body.len());
    match random.u8(..12) {
        0 => body.insert(at + random.usize(..2), statement(1, callees, random)),
        1 => _ = body.remove(at),
        2 => body.swap(at, at.saturating_sub(1)),
        3 => {
            let then = vec![body[at].clone()];
            body[at] = If { divisor: random.u32(3..7), limit: 2, then, otherwise: Vec::new() };
        }
        _ => edit_statement(&mut body[at], callees, random),
    }
}

fn edit_statement(old: &mut Statement, callees: &Range<usize>, random: &mut Rng) {
    let draw = random.u8(..6);
    match old {
        Assign { operand, .. } if draw < 3 => *operand += 1,
        Assign { operator, .. } => *operator = ['+', '*', '^', '|'][random.usize(..4)],
        Call(callee) => *callee = random.usize(callees.clone()),
        ReturnIf { divisor } => *divisor = random.u32(3..9),
        If { limit, .. } if draw == 0 => *limit = random.u32(..4),
        If { then, otherwise, .. } if draw == 1 => std::mem::swap(then, otherwise),
        If { then, otherwise, .. } => edit_block(if draw < 4 { then } else { otherwise }, callees, random),
        Loop { times, .. } if draw < 3 => *times = random.u32(..4),
        Loop { body, .. } => edit_block(body, &(0..0), random),
        Switch { cases, default } => {
            let label = random.u32(..CASES);
            match cases.iter().position(|(own, _)| *own == label) {
                None if draw == 0 => edit_block(default, callees, random),
                None if draw == 1 && !cases.is_empty() => cases[0].0 = label,
                None => cases.push((label, block(0, callees, random))),
                Some(case) if draw < 3 => _ = cases.remove(case),
                Some(case) => edit_block(&mut cases[case].1, callees, random),
            }
        }
    }
}

/// The statements work on the variable `x`, and call the functions as `f0` and so on.
pub fn render(body: &Block, language: Language) -> String {
    let (inner, is_rust) = (|body| render(body, language), language == Language::Rust);
    let one = |statement| match statement {
        &Assign { operator, operand } => format!("x = (x {operator} {operand}) % 10007;\n"),
        Call(callee) => format!("x = f{callee}(x);\n"),
        ReturnIf { divisor } => format!("if (x % {divisor} == 0) {{ return x + 1; }}\n"),
        If { divisor, limit, then, otherwise } => {
            format!("if (x % {divisor} < {limit}) {{\n{}}} else {{\n{}}}\n", inner(then), inner(otherwise))
        }
        Loop { times, body } if is_rust => format!("for _ in 0..{times} {{\n{}}}\n", inner(body)),
        Loop { times, body } => format!("for (int i = 0; i < {times}; i++) {{\n{}}}\n", inner(body)),
        Switch { cases, default } if is_rust => {
            let arms: String =
                cases.iter().map(|(label, body)| format!("{label} => {{\n{}}}\n", inner(body))).collect();
            format!("match x % {CASES} {{\n{arms}_ => {{\n{}}}\n}}\n", inner(default))
        }
        Switch { cases, default } => {
            let arms: String =
                cases.iter().map(|(label, body)| format!("case {label}:\n{}break;\n", inner(body))).collect();
            format!("switch (x % {CASES}) {{\n{arms}default:\n{}break;\n}}\n", inner(default))
        }
    };
    body.iter().map(one).collect()
}
