//! The library's results, in words for a terminal.

mod figures;

pub use figures::{bound, evaluation, log_z, network_evaluation, ratings};
pub use harmonium::internal::{count, sizes};
use harmonium::{
    ColumnInfo, ColumnKind, FinetuneSettings, Goal, HiddenKind, Method, Network, Recommender,
    Settings,
};
use serde::Serialize;

const MOST_LINES: usize = 60;
const LONGEST_NAME: usize = 40;
const LONGEST_LIST: usize = 64;

/// The word for one of the library's enums, which is also its value on the command line.
pub fn word(value: impl Serialize) -> String {
    serde_json::to_string(&value).unwrap_or_default().replace('"', "")
}

/// How many columns of each kind there are and, unless they are all alike, a line for each.
pub fn columns(columns: &[ColumnInfo]) -> String {
    use ColumnKind::{Binary, Binned, Categorical, Ignore, Real};
    if columns.iter().all(|column| column.kind == ColumnKind::Count) {
        return format!("words       {}", count(columns.len()));
    }
    let tally = |kind: ColumnKind| {
        let found = columns.iter().filter(|column| column.kind == kind).count();
        (found > 0).then(|| {
            format!(
                "{} {}",
                count(found),
                if kind == Ignore { "left out".to_owned() } else { word(kind) }
            )
        })
    };
    let tallies: Vec<_> =
        [Binary, Real, Binned, Categorical, Ignore].into_iter().filter_map(tally).collect();
    let mut lines = vec![format!("columns     {}", tallies.join(", "))];
    if columns.len() > 1 && columns.iter().all(|column| detail(column) == detail(&columns[0])) {
        lines[0] += &format!(": {}", detail(&columns[0]));
    } else if tallies.len() > 1 || columns.len() <= MOST_LINES {
        let shown = &columns[..columns.len().min(MOST_LINES)];
        let width =
            shown.iter().map(|column| printable(&column.name).chars().count()).max().unwrap_or(0);
        lines.extend(shown.iter().map(|it| {
            format!("  {:width$}  {:11}  {}", printable(&it.name), word(it.kind), detail(it))
        }));
        lines.extend((columns.len() > MOST_LINES).then(|| "  …".to_owned()));
    }
    lines.join("\n")
}

fn detail(column: &ColumnInfo) -> String {
    let bins = if column.kind == ColumnKind::Binned {
        format!(", {} bins", column.units)
    } else {
        String::new()
    };
    let labels: Vec<_> = column.categories.iter().map(|label| printable(label)).collect();
    let mut lengths =
        labels.iter().scan(0, |sum, label| Some(*sum + label.len() + 2).inspect(|it| *sum = *it));
    let labels = match lengths.position(|length| length > LONGEST_LIST) {
        Some(end) => format!("{}, … ({} in all)", labels[..end.max(1)].join(", "), labels.len()),
        None => labels.join(", "),
    };
    let short = |number: f64| format!("{number:.10e}").parse().unwrap_or(number);
    let range = column
        .range
        .map(|(least, greatest)| format!("{} to {}{bins}", short(least), short(greatest)));
    column.reason.as_deref().map(printable).or(range).unwrap_or(labels)
}

/// A user's text, short and with nothing that a terminal would act on.
pub fn printable(text: &str) -> String {
    let shown = text.chars().take(LONGEST_NAME).map(|it| {
        if "\"'\\".contains(it) { it.to_string() } else { it.escape_debug().to_string() }
    });
    shown.chain(text.chars().nth(LONGEST_NAME).map(|_| "…".to_owned())).collect()
}

pub fn settings(settings: &Settings) -> String {
    let Settings { hidden, gibbs_steps, batch_size, chains, learning_rate, l1, l2, seed, .. } =
        settings;
    let gradient = if settings.centering { "centered" } else { "plain" };
    let momentum =
        (settings.momentum > 0.0).then(|| format!(" with momentum {}", settings.momentum));
    let method = match settings.method {
        Method::Exact => "exact gradient".to_owned(),
        Method::MeanField => format!("CD-{gibbs_steps} that ends at means"),
        Method::Jump => format!("PCD-{gibbs_steps} with {chains} chains that jump"),
        Method::Trajectory => format!("trajectory tempering-{gibbs_steps} with {chains} chains"),
        other => format!("{}-{gibbs_steps} with {chains} chains", word(other).to_uppercase()),
    };
    let sigma = settings.sigma.map(|sigma| format!("; sigma: {}", word(sigma)));
    let kind = if settings.hidden_kind == HiddenKind::Gaussian { "Gaussian " } else { "" };
    let cost = settings.sparsity_cost;
    let sparsity = settings.sparsity.map(|target| format!(", sparsity {target} at cost {cost}"));
    [
        format!(
            "rows        {} to train on, {} held out",
            count(settings.rows),
            count(settings.valid_rows)
        ),
        format!("hidden      {hidden} {kind}units{}", sigma.unwrap_or_default()),
        format!("method      {method}, {gradient}, batches of {batch_size}"),
        format!(
            "length      {} updates ({:.1} epochs)",
            count(settings.updates),
            settings.epochs()
        ),
        format!(
            "optimizer   {}{}, learning rate {learning_rate}, {} schedule",
            word(settings.optimizer),
            momentum.unwrap_or_default(),
            word(settings.schedule)
        ),
        format!("penalties   L1 {l1}, L2 {l2}{}", sparsity.unwrap_or_default()),
        format!("seed        {seed}, precision {}", word(settings.precision)),
    ]
    .join("\n")
}

pub fn recommender(recommender: &Recommender) -> String {
    let (users, items, levels) =
        (count(recommender.users().len()), count(recommender.items().len()), recommender.levels());
    let scale = levels
        .first()
        .zip(levels.last())
        .map(|(low, high)| format!("{} levels from {low} to {high}", levels.len()));
    let mut lines = vec![format!(
        "model       {users} users × {items} items, {}",
        scale.as_deref().unwrap_or("implicit feedback")
    )];
    if let Some(all) = recommender.settings() {
        let rating = all.per.zip(all.rating.as_ref());
        lines.extend(rating.map(|(per, it)| {
            format!("\nTo predict ratings, a machine per {}:\n{}", word(per), settings(it))
        }));
        lines.push(format!("\nTo rank, a machine of who rated what:\n{}", settings(&all.ranking)));
    }
    lines.join("\n")
}

pub fn finetuning(goal: Goal, settings: &FinetuneSettings) -> String {
    let FinetuneSettings {
        batch_size,
        learning_rate,
        pretrained_rate,
        dropout,
        input_dropout,
        l2,
        seed,
        ..
    } = settings;
    let start = if settings.from_random {
        "random weights".to_owned()
    } else {
        format!("pretrained layers, at {pretrained_rate} of the rate")
    };
    [
        format!("goal        {}, from {start}", word(goal)),
        format!(
            "rows        {} to train on, {} held out",
            count(settings.rows),
            count(settings.valid_rows)
        ),
        format!(
            "length      {} updates ({:.1} epochs), batches of {batch_size}",
            count(settings.updates),
            settings.epochs()
        ),
        format!(
            "optimizer   adam, learning rate {learning_rate}, {} schedule",
            word(settings.schedule)
        ),
        format!("penalties   dropout {dropout}, of inputs {input_dropout}, L2 {l2}"),
        format!("seed        {seed}"),
    ]
    .join("\n")
}

pub fn network(network: &Network) -> String {
    let (all, classes) = (
        network.columns(),
        Vec::from_iter(network.classes().iter().take(MOST_LINES).map(|it| printable(it))),
    );
    let visible = count(all.iter().map(|it| it.units).sum::<usize>());
    let mut lines = vec![
        format!(
            "model       {}, {visible} visible × {} hidden units",
            word(network.kind()),
            sizes(&network.layer_sizes())
        ),
        columns(&all),
    ];
    lines.extend(
        (!classes.is_empty())
            .then(|| format!("classes     {}: {}", network.classes().len(), classes.join(", "))),
    );
    lines.push(finetuning(network.goal(), network.settings()));
    lines.join("\n")
}
