//! `harmonium info`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use harmonium::{Model, ModelKind, Network, Recommender};
use serde_json::to_string_pretty;

use crate::describe::{self, count};
use crate::output::print;

const NAMES_SHOWN: usize = 12;
const WORDS_SHOWN: usize = 10;

#[derive(Args)]
pub struct Info {
    /// A model file from `harmonium train`
    model: PathBuf,
    /// Print one JSON object, with every column and the learning curve
    #[arg(long)]
    json: bool,
}

impl Info {
    pub fn run(self) -> Result<()> {
        let show = |json: serde_json::Result<String>, text: String| {
            print(&if self.json { json? } else { text })
        };
        match harmonium::model_kind(&self.model)? {
            ModelKind::Recommender => {
                let recommender = Recommender::load(&self.model)?;
                show(to_string_pretty(&recommender.info()), describe::recommender(&recommender))
            }
            ModelKind::Network => {
                let network = Network::load(&self.model)?;
                show(to_string_pretty(&network.info()), describe::network(&network))
            }
            _ => {
                let model = Model::load(&self.model)?;
                show(to_string_pretty(&model.info()), summary(&model))
            }
        }
    }
}

fn summary(model: &Model) -> String {
    let (visible, hidden) = (count(model.visible_units()), describe::sizes(&model.layer_sizes()));
    let whitened = if model.is_whitened() { ", whitened" } else { "" };
    let kind = describe::word(model.kind());
    let mut lines =
        vec![format!("model       {kind}{whitened}, {visible} visible × {hidden} hidden units")];
    lines.push(match model.range() {
        Some((low, high)) => format!("values      {low} to {high}"),
        None => describe::columns(&model.columns()),
    });
    lines.extend(
        model.image_shape().map(|(height, width)| format!("images      {height} × {width}")),
    );
    if let Some(names) = model.column_names().filter(|_| model.range().is_some()) {
        // Quoting escapes whatever a terminal would act on.
        let shown: Vec<_> =
            names.iter().take(NAMES_SHOWN).map(|name| format!("{name:?}")).collect();
        let more = if names.len() > NAMES_SHOWN { ", …" } else { "" };
        lines.push(format!("columns     {}{more}", shown.join(", ")));
    }
    for (settings, number) in model.layer_settings().into_iter().flatten().zip(1..) {
        lines.extend(model.is_deep().then(|| format!("\nlayer {number}")));
        lines.push(describe::settings(settings));
    }
    if let Ok(topics) = model.top_words(WORDS_SHOWN) {
        let words = |words: &[String]| {
            Vec::from_iter(words.iter().map(|it| describe::printable(it))).join(" ")
        };
        lines.extend(
            topics
                .iter()
                .enumerate()
                .map(|(unit, it)| format!("{:12}{}", format!("h{unit}"), words(it))),
        );
        return lines.join("\n");
    }
    let top = model.layer(model.layer_sizes().len()).ok();
    lines.push(match top.and_then(|top| top.known_log_z()) {
        Some(it) => format!(
            "log Z       {}",
            describe::log_z(it.value, it.stderr, it.method, it.is_settled())
        ),
        None => "log Z       not stored; evaluate and score work it out".to_owned(),
    });
    lines.join("\n")
}
