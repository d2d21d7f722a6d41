//! Ratings and top-N lists from two RBMs: one of how things were rated, and one of who rated what.

mod evaluate;
mod history;
mod predict;
mod recommend;

use std::sync::Arc;

pub use evaluate::{RatingBaseline, RatingEvaluation};
use harmonium_core::Rbm;
use harmonium_core::ratings::Rater;
use harmonium_data::Ids;
pub(crate) use history::{History, level_number, levels_of};
pub use recommend::RecommendOptions;
pub(crate) use recommend::ranked_rows;
use serde::{Deserialize, Serialize};

use crate::{DataKind, Runtime, Settings};

/// Whose ratings make one machine. The other side's are its units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Per {
    /// A user's.
    User,
    /// An item's, which usually predicts better.
    Item,
}

/// What a run of training on ratings did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RecommenderSettings {
    /// Whose ratings make one machine, unless the feedback is implicit.
    pub per: Option<Per>,
    /// Those of the machine that predicts ratings, if there is one.
    pub rating: Option<Settings>,
    /// Those of the machine that ranks.
    pub ranking: Settings,
}

/// Predicts ratings and recommends items, by the user's own ids. A clone shares the parameters.
///
/// It holds the training ratings, which are all that it conditions on.
///
/// ```
/// use harmonium::{Ratings, RecommendOptions, Recommender, TrainOptions};
///
/// let pairs = [("ann", "tea"), ("ann", "jam"), ("bob", "tea"), ("bob", "rye")];
/// let ratings = Ratings::from_pairs(pairs)?.with_values([5.0, 4.0, 4.0, 1.0])?;
/// let recommender = Recommender::train(&ratings, &TrainOptions::new())?;
/// assert_eq!(recommender.recommend(&RecommendOptions::new().user("ann"))?.rows(), 1);
/// # Ok::<(), harmonium::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Recommender {
    pub(crate) parts: Arc<Parts>,
    pub(crate) runtime: Runtime,
}

/// What a model file of ratings holds.
#[derive(Debug)]
pub(crate) struct Parts {
    /// Users, and items.
    pub ids: Arc<[Ids; 2]>,
    pub history: Arc<History>,
    pub rater: Option<(Per, Rater)>,
    /// Its visible units are the first of the popular items.
    pub ranker: Option<Rbm>,
    pub settings: Option<RecommenderSettings>,
}

#[derive(Serialize)]
struct Info<'a> {
    kind: DataKind,
    users: usize,
    items: usize,
    ratings: usize,
    levels: &'a [f32],
    settings: Option<&'a RecommenderSettings>,
}

impl Recommender {
    /// The same model, with its jobs run by `runtime`.
    #[must_use]
    pub fn with_runtime(&self, runtime: Runtime) -> Self {
        runtime.stay_on_cpu("predicting from ratings");
        Self { parts: Arc::clone(&self.parts), runtime }
    }

    /// The users' ids.
    pub fn users(&self) -> &[String] {
        self.parts.ids[0].names()
    }

    /// The items' ids.
    pub fn items(&self) -> &[String] {
        self.parts.ids[1].names()
    }

    /// The ratings that the model knows, ascending; none for implicit feedback.
    pub fn levels(&self) -> &[f32] {
        if self.parts.history.is_implicit() { &[] } else { &self.parts.history.levels }
    }

    /// How the model was trained.
    pub fn settings(&self) -> Option<&RecommenderSettings> {
        self.parts.settings.as_ref()
    }

    /// The model's size and settings, as one object for JSON and the like.
    pub fn info(&self) -> impl Serialize {
        let (users, items, ratings) =
            (self.users().len(), self.items().len(), self.parts.history.count());
        Info {
            kind: DataKind::Ratings,
            users,
            items,
            ratings,
            levels: self.levels(),
            settings: self.settings(),
        }
    }

    /// The model's numbers for each pair's user and item, if it has ratings of them.
    pub(crate) fn numbers(&self, ratings: &harmonium_data::Ratings) -> Vec<[Option<usize>; 2]> {
        let [users, items] = [(0, &ratings.users), (1, &ratings.items)].map(|(side, theirs)| {
            Vec::from_iter(theirs.names().iter().map(|name| self.number(side, name)))
        });
        ratings
            .pairs
            .iter()
            .map(|&[user, item]| [users[user as usize], items[item as usize]])
            .collect()
    }

    fn number(&self, side: usize, name: &str) -> Option<usize> {
        self.parts.ids[side]
            .get(name)
            .filter(|&it| self.parts.history.entries[side].row(it).nonzeros() > 0)
    }
}
