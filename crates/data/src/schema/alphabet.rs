//! The letters that the sites of an alignment share.

use std::collections::BTreeMap;

use super::census::Census;
use crate::Table;

const AMINO_ACIDS: &str = "-ACDEFGHIKLMNPQRSTVWY";

/// The letters of all sites. A known alphabet is taken whole, without its letters for "any".
pub(super) fn alphabet(table: &Table, sites: &[usize]) -> Vec<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for column in sites.iter().map(|&site| table.column(site)) {
        let census = Census::of(&column, table);
        census
            .labels()
            .into_iter()
            .zip(census.counts())
            .for_each(|(it, count)| *counts.entry(it).or_default() += count);
    }
    let count =
        |letters: &str| letters.chars().filter_map(|it| counts.get(&it.to_string())).sum::<usize>();
    let is_nearly_all = |letters: &str| 100 * count(letters) >= 99 * counts.values().sum::<usize>();
    let nucleotides = if count("U") > count("T") { "-ACGU" } else { "-ACGT" };
    let known = [(nucleotides, "N"), (AMINO_ACIDS, "X")]
        .into_iter()
        .find(|(letters, any)| is_nearly_all(&[*letters, any].concat()));
    known.map_or_else(
        || counts.keys().cloned().collect(),
        |(letters, _)| letters.chars().map(String::from).collect(),
    )
}
