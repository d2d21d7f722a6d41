//! Numbers and users' texts, short enough to read.

/// A whole number with its thousands separated.
pub fn count(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// With so many decimals, and a proper minus.
pub fn fixed(number: f64, decimals: usize) -> String {
    format!("{number:.decimals$}").replace('-', "−")
}

/// With at most four digits that count.
pub fn short(number: f64) -> String {
    let rounded: f64 = format!("{number:.3e}").parse().unwrap_or(number);
    let is_plain = rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs());
    if is_plain { format!("{}", rounded + 0.0) } else { format!("{rounded:e}") }.replace('-', "−")
}

pub fn percent(share: f64) -> String {
    let decimals = if share < 0.095 { 2 } else { 1 };
    format!("{:.decimals$}%", 100.0 * share)
}

pub fn clipped(text: &str, longest: usize) -> String {
    match text.char_indices().nth(longest) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Layers' sizes, as `784 × 500`.
pub fn sizes(units: &[usize]) -> String {
    Vec::from_iter(units.iter().map(count)).join(" × ")
}
