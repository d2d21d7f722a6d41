//! A description of a model, without its parameters.

use serde::Serialize;

use crate::{ColumnInfo, CurvePoint, DataKind, LogZ, Model, Settings};

#[derive(Serialize)]
struct Info<'a> {
    kind: DataKind,
    visible_units: usize,
    hidden_units: usize,
    column_names: Option<&'a [String]>,
    image_shape: Option<(usize, usize)>,
    range: Option<(f32, f32)>,
    /// Absent if there is a range, which says it all.
    columns: Option<Vec<ColumnInfo>>,
    is_whitened: bool,
    settings: Option<&'a Settings>,
    learning_curve: &'a [CurvePoint],
    log_z: Option<LogZ>,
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
            columns: self.range().is_none().then(|| self.columns()),
            is_whitened: self.is_whitened(),
            settings: self.settings(),
            learning_curve: self.learning_curve(),
            log_z: self.known_log_z(),
        }
    }
}
