//! Which columns of ratings are the user, the item, the rating and the time.

use super::grid::any_cell;
use crate::{Cause, Cell, quoted};

/// A number above this is a time, and no rating.
const LEAST_TIME: f64 = 1e8;
const ROLES: [&str; 4] = ["user", "item", "rating", "time"];
const STEMS: [&[&str]; 4] = [
    &["user", "u", "customer", "member", "reviewer", "person", "visitor"],
    &["item", "i", "movie", "film", "product", "book", "song", "track", "artist", "isbn", "asin"],
    &["rating", "rate", "score", "star", "overall", "grade", "value"],
    &["time", "date", "unix"],
];

/// The columns of the user, the item, the rating and the time. There are the first two.
pub type Roles = [Option<usize>; 4];

/// How well a name says that its column has this role. Ids beat names, which need not be distinct.
fn fit(name: &str, role: usize) -> u8 {
    let name = String::from_iter(name.chars().filter(char::is_ascii_alphanumeric)).to_lowercase();
    let has = |endings: &[&str]| {
        STEMS[role]
            .iter()
            .any(|stem| name.strip_prefix(stem).is_some_and(|it| endings.contains(&it)))
    };
    match role {
        0 | 1 if has(&["id", "idx", "index"]) => 3,
        _ if has(&["", "s"]) && name.len() > 1 => 2,
        0 | 1 => u8::from(has(&["name", "title"]) || (role == 1 && name == "title")),
        2 => u8::from(STEMS[role].iter().any(|stem| name.ends_with(stem))),
        _ => u8::from(name.contains("time") || name.starts_with("date") || name.ends_with("date")),
    }
}

fn is_time(cell: &str) -> bool {
    match Cell::parse(cell) {
        Cell::Word(word) => {
            word.len() >= 8
                && word.starts_with(|it: char| it.is_ascii_digit())
                && word.contains(['-', '/', '.'])
        }
        cell => cell.number().is_some_and(|number| number >= LEAST_TIME),
    }
}

/// Whether the first line names the columns of the lines below.
pub(super) fn is_header(first: &[String], below: &[Vec<String>]) -> bool {
    let is_value = |cell: &String| any_cell(cell).number().is_some() || is_time(cell);
    let heads_values = |at: usize| {
        let cells = below.iter().filter_map(|row| row.get(at));
        let mut known = cells.filter(|cell| Cell::parse(cell) != Cell::Missing).peekable();
        known.peek().is_some() && known.all(is_value)
    };
    let has_role = |name: &String| (0..4).any(|role| fit(name, role) > 0);
    let counts_columns =
        first.len() > 2 && first.iter().enumerate().all(|(at, name)| *name == at.to_string());
    counts_columns
        || (!first.iter().any(is_value)
            && (first.iter().any(has_role) || (0..first.len()).any(heads_values)))
}

/// The roles of columns with these names, if they have any, and these first rows. A role that no
/// name gives goes to the first column that is left and that suits it.
pub fn rating_roles(names: Option<&[String]>, rows: &[Vec<String>]) -> Result<Roles, Cause> {
    let (names, mut roles) = (names.unwrap_or_default(), Roles::default());
    let width = rows.first().filter(|_| names.is_empty()).map_or(names.len(), Vec::len);
    let name = |at: usize| names.get(at).map(|it| it.to_lowercase());
    for role in [2, 3, 1, 0] {
        let fitting = (0..names.len())
            .rev()
            .filter(|&at| !roles.contains(&Some(at)) && fit(&names[at], role) > 0);
        roles[role] = fitting.max_by_key(|&at| fit(&names[at], role));
    }
    let is_id = |at: usize| name(at).is_some_and(|it| it.ends_with("id"));
    let are_times = |at: usize| rows.iter().any(|row| row.get(at).is_some_and(|it| is_time(it)));
    let are_numbers = |at: usize| {
        rows.iter().any(|row| row.get(at).is_some_and(|it| any_cell(it).number().is_some()))
    };
    // A data frame's index has no name.
    let is_index =
        |at: usize| at == 0 && name(at).is_some_and(|it| it.is_empty() || it == "unnamed: 0");
    let is_narrow = width - usize::from(is_index(0)) <= 4;
    let choices: [(usize, &dyn Fn(usize) -> bool); 6] = [
        (0, &is_id),
        (1, &is_id),
        (0, &|_| is_narrow),
        (1, &|_| is_narrow),
        (2, &|at| {
            is_narrow && !is_id(at) && !are_times(at) && (names.is_empty() || are_numbers(at))
        }),
        (3, &are_times),
    ];
    for (role, suits) in choices {
        roles[role] = roles[role].or_else(|| {
            (0..width).find(|&at| !roles.contains(&Some(at)) && !is_index(at) && suits(at))
        });
    }
    if roles[..2].contains(&None) {
        return Err(Cause::Malformed(format!(
            "a row of ratings has a user, an item, and perhaps a rating and a time, but there are {width} columns\n  \
             name those user, item and rating; a matrix of users × items must be a sparse one, in Python"
        )));
    }
    Ok(roles)
}

/// The roles in words.
pub(super) fn described_roles(roles: Roles, names: Option<&[String]>) -> String {
    let name =
        |at: usize| names.map_or_else(|| format!("column {}", at + 1), |names| quoted(&names[at]));
    let parts = ROLES
        .iter()
        .zip(roles)
        .filter_map(|(role, at)| Some(format!("the {role} is {}", name(at?))));
    Vec::from_iter(parts).join(", ")
}
