//! `harmonium recommend`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use harmonium::{Ratings, RecommendOptions, Recommender};

use crate::arguments::Running;
use crate::input::Files;
use crate::output::RowsOut;

/// What a user is called who is given by `--rated` alone.
const NEW_USER: &str = "(new)";

#[derive(Args)]
pub struct Recommend {
    /// A model file from `harmonium train --kind ratings`
    model: PathBuf,
    /// The user to recommend to; may be repeated [default: all]
    #[arg(long, value_name = "ID")]
    user: Vec<String>,
    /// The items for each user [default: 10]
    #[arg(short = 'n', long, value_name = "N")]
    count: Option<usize>,
    /// An item that a new user has rated; may be repeated
    #[arg(long, value_name = "ITEM", conflicts_with_all = ["user", "ratings"])]
    rated: Vec<String>,
    /// Recommend to the users of these ratings, new or known, without retraining
    #[arg(long, value_name = "FILE")]
    ratings: Option<PathBuf>,
    /// Add titles, from a file whose lines start with an item and its title
    #[arg(long, value_name = "FILE")]
    titles: Option<PathBuf>,
    #[command(flatten)]
    output: RowsOut,
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    running: Running,
}

impl Recommend {
    pub fn run(self) -> Result<()> {
        let inputs =
            [&*self.model].into_iter().chain(self.ratings.as_deref()).chain(self.titles.as_deref());
        self.output.write(inputs, || {
            let recommender = Recommender::load(&self.model)?.with_runtime(self.running.start()?.1);
            let rated = (!self.rated.is_empty())
                .then(|| Ratings::from_pairs(self.rated.iter().map(|item| (NEW_USER, item))));
            let ratings = rated.transpose()?.or(self
                .ratings
                .as_ref()
                .map(|path| self.files.ratings(path))
                .transpose()?);
            let mut options =
                self.user.iter().fold(RecommendOptions::new(), |all, user| all.user(user));
            if let Some(titles) = &self.titles {
                options = options.titles(self.files.titles(titles)?);
            }
            Ok(recommender.recommend(&options.count(self.count).ratings(ratings))?)
        })
    }
}
