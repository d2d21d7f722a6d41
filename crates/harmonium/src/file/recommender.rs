//! A recommender's tensors and entries.

use std::sync::Arc;

use harmonium_core::ratings::Rater;
use harmonium_core::units::{Kind, Layout};
use harmonium_data::Ids;
use harmonium_kernels::{Batch, Matrix, Row};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::container::{Container, Fault};
use super::model::{read_rbm, write_rbm};
use crate::recommender::{History, Parts};
use crate::{DataKind, Per};

const RANKING: &str = "ranking";
const COUNTS: &str = "ratings.counts";
const ITEMS: &str = "ratings.items";
const LEVELS: &str = "ratings.levels";
/// `W`, `U` and `B`; and `x`, `a`, `b`, `d` and `c`.
const MATRICES: [&str; 3] =
    ["layers.0.weights", "layers.0.presence_weights", "layers.0.level_biases"];
const VECTORS: [&str; 5] = [
    "layers.0.level_values",
    "layers.0.shared_level_bias",
    "layers.0.visible_bias",
    "layers.0.machine_bias",
    "layers.0.hidden_bias",
];

#[derive(Serialize, Deserialize)]
struct Schema {
    users: Vec<String>,
    items: Vec<String>,
    levels: Vec<f32>,
    per: Option<Per>,
}

pub(super) fn write(parts: &Parts) -> Result<Container<'static>, Fault> {
    let (mut container, by_user) = (Container::default(), &parts.history.entries[0]);
    let mut items = Vec::with_capacity(parts.history.count());
    by_user.iter().for_each(|row| row.for_each_nonzero(|item, _| items.push(item as f32)));
    let counts = Vec::from_iter(by_user.iter().map(|row| row.nonzeros() as f32));
    for (name, values) in [(COUNTS, &*counts), (ITEMS, &items), (LEVELS, by_user.stored_values())] {
        container.set_tensor(name, &[values.len()], values);
    }
    parts.ranker.iter().for_each(|ranker| write_rbm(&mut container, RANKING, ranker));
    if let Some((_, rater)) = &parts.rater {
        for (name, matrix) in
            MATRICES.iter().zip([&rater.weights, &rater.presence_weights, &rater.level_biases])
        {
            container.set_tensor(name, &[matrix.rows(), matrix.columns()], matrix.values());
        }
        for (name, values) in VECTORS.iter().zip([
            &rater.values,
            &rater.shared_level_bias,
            &rater.column_bias,
            &rater.row_bias,
            &rater.hidden_bias,
        ]) {
            container.set_tensor(name, &[values.len()], values);
        }
    }
    let [users, items] = parts.ids.each_ref().map(|ids| ids.names().to_vec());
    let mut schema = json!(Schema {
        users,
        items,
        levels: parts.history.levels.clone(),
        per: parts.rater.as_ref().map(|it| it.0)
    });
    schema["kind"] = json!(DataKind::Ratings);
    container.set_entry("schema", schema)?;
    container.set_entry("settings", &parts.settings)?;
    Ok(container)
}

pub(super) fn read(container: &Container<'_>) -> Result<Parts, Fault> {
    let Schema { users, items, levels, per } = container.entry("schema")?;
    let (sizes, ids) = ([users.len(), items.len()], [users, items].map(Ids::from_iter));
    let is_scale = !levels.is_empty()
        && levels.is_sorted_by(|a, b| a < b)
        && levels.iter().all(|it| it.is_finite());
    if ids.each_ref().map(|ids| ids.names().len()) != sizes
        || !is_scale
        || per.is_some() != (levels.len() > 1)
    {
        return Err(Fault::inconsistent("its ids or its levels are unusable"));
    }
    let length = |name: &str| {
        container.rows(name).filter(|&it| it > 0).ok_or_else(|| Fault::NoTensor(name.to_owned()))
    };
    let (ranked, hidden) = (length("ranking.visible_bias")?, length("ranking.hidden_bias")?);
    if ranked > sizes[1] {
        return Err(Fault::inconsistent("it ranks more items than it has"));
    }
    let [visible, hidden] =
        [ranked, hidden].map(|units| Arc::new(Layout::of(Kind::Bernoulli, units)));
    let ranker = read_rbm(container, RANKING, &visible, &hidden)?;
    let rater = |per: Per| -> Result<_, Fault> {
        let ([rows, columns], hidden) =
            (if per == Per::User { sizes } else { [sizes[1], sizes[0]] }, length(VECTORS[4])?);
        let matrix = |at: usize, width| {
            Ok::<_, Fault>(Matrix::new(
                columns,
                width,
                container.tensor(MATRICES[at], &[columns, width])?,
            ))
        };
        let vector = |at: usize, len| container.tensor(VECTORS[at], &[len]);
        let rater = Rater {
            weights: matrix(0, hidden)?,
            presence_weights: matrix(1, hidden)?,
            level_biases: matrix(2, levels.len())?,
            values: vector(0, levels.len())?,
            shared_level_bias: vector(1, levels.len())?,
            column_bias: vector(2, columns)?,
            row_bias: vector(3, rows)?,
            hidden_bias: vector(4, hidden)?,
        };
        Ok((per, rater))
    };
    let (rater, by_user) = (
        per.map(rater).transpose()?,
        read_entries(container, sizes, length(ITEMS)?, levels.len())?,
    );
    container.verify()?;
    let history = Arc::new(History::new(levels, by_user));
    Ok(Parts {
        ids: Arc::new(ids),
        history,
        rater,
        ranker: Some(ranker),
        settings: container.entry("settings")?,
    })
}

fn read_entries(
    container: &Container<'_>,
    [users, width]: [usize; 2],
    count: usize,
    levels: usize,
) -> Result<Batch, Fault> {
    let (items, numbers) =
        (container.tensor(ITEMS, &[count])?, container.tensor(LEVELS, &[count])?);
    let (unfit, mut by_user, mut start) = (
        || Fault::inconsistent("its ratings do not fit its ids and levels"),
        Batch::default(),
        0usize,
    );
    by_user.reset_sparse(width);
    for count in container.tensor(COUNTS, &[users])? {
        let span = start..start.saturating_add(count as usize);
        let own = Vec::from_iter(
            items.get(span.clone()).ok_or_else(unfit)?.iter().map(|&item| item as u32),
        );
        let are_levels =
            numbers[span.clone()].iter().all(|number| (1.0..=levels as f32).contains(number));
        if !are_levels
            || !own.is_sorted_by(|a, b| a < b)
            || own.last().is_some_and(|&item| item as usize >= width)
        {
            return Err(unfit());
        }
        by_user.push_sparse(Row::Sparse(&own, &numbers[span.clone()]));
        start = span.end;
    }
    if start == items.len() { Ok(by_user) } else { Err(unfit()) }
}
