//! A description of a model, without its parameters.

use harmonium_data::schema::Coding;
use serde::Serialize;

use crate::{ColumnInfo, CurvePoint, DataKind, LogZ, Model, Settings};

const TOP_WORDS: usize = 10;

#[derive(Serialize)]
struct Info<'a> {
    kind: DataKind,
    visible_units: usize,
    hidden_units: usize,
    /// The hidden units of each layer.
    layers: Vec<usize>,
    column_names: Option<&'a [String]>,
    image_shape: Option<(usize, usize)>,
    range: Option<(f32, f32)>,
    /// Absent if the columns are all alike.
    columns: Option<Vec<ColumnInfo>>,
    top_words: Option<Vec<Vec<String>>>,
    is_whitened: bool,
    log_counts: bool,
    settings: Option<&'a Settings>,
    learning_curve: &'a [CurvePoint],
    log_z: Option<LogZ>,
    upper_layers: Vec<Layer<'a>>,
}

#[derive(Serialize)]
struct Layer<'a> {
    settings: Option<&'a Settings>,
    learning_curve: &'a [CurvePoint],
    log_z: Option<&'a LogZ>,
}

impl Model {
    /// The model's shape, columns, settings, learning curve and known `log Z`, as one object for
    /// JSON and the like.
    pub fn info(&self) -> impl Serialize {
        Info {
            kind: self.kind(),
            visible_units: self.visible_units(),
            hidden_units: self.hidden_units(),
            column_names: self.column_names(),
            image_shape: self.image_shape(),
            range: self.range(),
            columns: matches!(self.parts.schema.coding, Coding::Fields { .. })
                .then(|| self.columns()),
            top_words: self.top_words(TOP_WORDS).ok(),
            is_whitened: self.is_whitened(),
            log_counts: matches!(
                self.parts.schema.coding,
                Coding::Counts { is_logarithmic: true, .. }
            ),
            settings: self.settings(),
            learning_curve: self.learning_curve(),
            log_z: self.known_log_z(),
            layers: self.layer_sizes(),
            upper_layers: Vec::from_iter(self.layers().skip(1).map(|it| Layer {
                settings: it.settings.as_ref(),
                learning_curve: &it.learning_curve,
                log_z: it.log_z.get(),
            })),
        }
    }
}
