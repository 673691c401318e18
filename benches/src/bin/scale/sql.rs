//! Seeded SQL scripts that take a few milliseconds each.

use fastrand::Rng;

const UNARY: [&str; 14] = [
    "abs",
    "length",
    "lower",
    "upper",
    "hex",
    "quote",
    "typeof",
    "round",
    "trim",
    "unicode",
    "sign",
    "json_quote",
    "NOT ",
    "-",
];
const BINARY: [&str; 7] = ["instr", "ifnull", "nullif", "max", "min", "substr", "ltrim"];
const OPERATORS: [&str; 12] = ["+", "-", "*", "/", "%", "||", "<", "=", "AND", "OR", "&", "IS NOT"];
const AGGREGATES: [&str; 6] = ["count", "total", "avg", "min", "max", "group_concat"];

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn expression(random: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return pick(random, &["a", "b", "c", "a", "b", "c", "7", "2.5", "'text'", "NULL"]).into();
    }
    let (one, other) = (expression(random, depth - 1), expression(random, depth - 1));
    match random.u32(..8) {
        0 | 1 => format!("({}({one}))", pick(random, &UNARY)),
        2 => format!("{}({one}, {other})", pick(random, &BINARY)),
        3 => format!("CASE WHEN {one} THEN {other} END"),
        4 => format!("CAST({one} AS {})", pick(random, &["TEXT", "INTEGER", "REAL"])),
        _ => format!("({one} {} {other})", pick(random, &OPERATORS)),
    }
}

fn statement(random: &mut Rng) -> String {
    let (value, condition) = (expression(random, 2), expression(random, 1));
    let (column, aggregate) = (pick(random, &["a", "b", "c"]), pick(random, &AGGREGATES));
    match random.u32(..8) {
        0 => format!("SELECT {aggregate}({value}) FROM t GROUP BY b LIMIT 5"),
        1 => format!("SELECT DISTINCT {value} FROM t ORDER BY {column} DESC LIMIT 5"),
        2 => format!("CREATE INDEX IF NOT EXISTS by_{column} ON t({column})"),
        3 => format!("UPDATE t SET c = {value} WHERE {condition}"),
        4 => format!("DELETE FROM t WHERE a % 5 = 0 AND {condition}"),
        5 => format!("SELECT {aggregate}({value}) OVER (ORDER BY a ROWS 2 PRECEDING) FROM t LIMIT 5"),
        6 => format!("SELECT count(*) FROM t WHERE {column} IN (SELECT {value} FROM t)"),
        _ => format!("SELECT {value} FROM t WHERE {condition} LIMIT 5"),
    }
}

pub fn script(seed: u64) -> String {
    let random = &mut Rng::with_seed(seed);
    let mut text = format!(
        "CREATE TABLE t(a INTEGER PRIMARY KEY, b, c);
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})
         INSERT INTO t SELECT i, i * {} % 97, 'row ' || i FROM n;\n",
        random.u32(1500..3000),
        random.u32(1..97)
    );
    text.extend((0..4).map(|_| statement(random) + ";\n"));
    text
}
