//! Keeps the recordings of a merged store in the order in which they were written, and not merged.

use std::collections::HashMap;

use crate::{Store, StoreError};

/// When a recording was last written, and its place in its own store, which decides a tie.
type Age = (i64, usize);

/// Lists the recordings of `target` and the wanted ones of the sources, from the oldest.
pub fn oldest_first(
    target: &Store,
    sources: &[Store],
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<String>, StoreError> {
    let mut ages = target.ages()?;
    for source in sources {
        for (name, age) in source.ages()?.into_iter().filter(|(name, _)| is_wanted(name)) {
            ages.entry(name).and_modify(|known| *known = age.max(*known)).or_insert(age);
        }
    }
    let mut order = Vec::from_iter(ages.into_iter().map(|(name, age)| (age, name)));
    order.sort();
    Ok(order.into_iter().map(|(_, name)| name).collect())
}

impl Store {
    /// Gives each recording's age. A recording that was written without getting a run is no older than those before it.
    fn ages(&self) -> Result<HashMap<String, Age>, StoreError> {
        let select = "SELECT name, max((SELECT coalesce(max(recorded), 0) FROM runs WHERE recording = id))
            OVER (ORDER BY recency) FROM recordings ORDER BY recency";
        self.access(|connection| {
            let rows: Vec<(String, i64)> =
                connection.prepare(select)?.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
            Ok(rows.into_iter().zip(0..).map(|((name, time), place)| (name, (time, place))).collect())
        })
    }

    pub(crate) fn reorder(&self, oldest_first: &[String]) -> Result<(), StoreError> {
        self.transact(|connection| {
            let newest: i64 =
                connection.query_row("SELECT coalesce(max(recency), 0) FROM recordings", [], |row| row.get(0))?;
            let mut update = connection.prepare("UPDATE recordings SET recency = ? WHERE name = ?")?;
            Ok((newest + 1..).zip(oldest_first).try_for_each(|row| update.execute(row).map(drop))?)
        })
    }
}
