//! What a name or a cell looks like.

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// As `id`, `user_id`, `PassengerId` or `Sample Number`.
pub(super) fn is_id_name(name: &str) -> bool {
    let (name, words) = (name.trim_end_matches('.'), name.trim_end_matches('.').to_lowercase());
    let last = words.rsplit([' ', '_', '-', '.']).next().unwrap_or_default();
    ["id", "uuid", "guid"].contains(&last)
        || (last != words && ["key", "number", "no", "nr"].contains(&last))
        || name
            .strip_suffix("Id")
            .or(name.strip_suffix("ID"))
            .is_some_and(|it| it.ends_with(char::is_lowercase))
}

/// As `$12.50`, `37%` or `1,234`.
pub(super) fn is_formatted_number(text: &str) -> bool {
    text.trim_matches(['$', '€', '£', '¥', '%', ' '])
        .replace(',', "")
        .parse::<f64>()
        .is_ok_and(f64::is_finite)
}

/// As `2007-11-11`, `11/11/07 10:30`, `Jan 7, 2020` or `14:05`.
pub(super) fn is_date(text: &str) -> bool {
    let day = text.split_once('T').filter(|it| it.1.contains(':')).map_or(text, |it| it.0);
    let parts =
        Vec::from_iter(day.split(['-', '/', '.', ',', ' ', ':']).filter(|it| !it.is_empty()));
    let is_digits =
        |part: &&str| matches!(part.len(), 1 | 2 | 4) && part.bytes().all(|it| it.is_ascii_digit());
    let is_month = |part: &&str| {
        MONTHS.iter().any(|it| part.get(..3).is_some_and(|start| start.eq_ignore_ascii_case(it)))
    };
    match parts[..] {
        [_, minutes] => text.contains(':') && minutes.len() == 2 && parts.iter().all(is_digits),
        [first, _, last, ..] => {
            first.len() + last.len() >= 3
                && parts[..3].iter().filter(|it| is_digits(it)).count() >= 2
                && parts[..3].iter().all(|it| is_digits(it) || is_month(it))
        }
        _ => false,
    }
}
