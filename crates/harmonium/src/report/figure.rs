//! What a report shows, apart from how it is drawn. The Python package draws the same.

use serde::Serialize;

use super::picture::Picture;

#[derive(Clone, Debug, Serialize)]
pub struct Section {
    /// What Python calls it.
    pub name: &'static str,
    pub heading: &'static str,
    /// How to read it.
    pub guide: String,
    pub figures: Vec<Figure>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Figure {
    pub caption: String,
    #[serde(flatten)]
    pub plot: Plot,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Plot {
    Lines {
        axes: [&'static str; 2],
        series: Vec<Series>,
        is_x_logarithmic: bool,
    },
    /// Points that should lie on the diagonal.
    Scatter {
        axes: [&'static str; 2],
        points: Vec<[f64; 2]>,
        is_logarithmic: bool,
    },
    /// For each series, its name and a share for each label.
    Bars {
        labels: Vec<String>,
        series: Vec<(&'static str, Vec<f64>)>,
    },
    Picture(Picture),
    /// Texts, each with a strength from −1 to 1.
    Terms {
        terms: Vec<(String, f64)>,
    },
    /// For each site, some letters with their weights.
    Logo {
        sites: Vec<Vec<(String, f64)>>,
    },
    Texts {
        lines: Vec<String>,
        is_aligned: bool,
    },
    /// Names with their values.
    Fields {
        fields: Vec<[String; 2]>,
    },
    Table {
        head: Vec<String>,
        rows: Vec<Vec<String>>,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct Series {
    pub name: &'static str,
    pub points: Vec<[f64; 2]>,
}

impl Plot {
    pub fn captioned(self, caption: impl Into<String>) -> Figure {
        Figure { caption: caption.into(), plot: self }
    }

    pub fn table<const N: usize>(
        head: [&str; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Self {
        Self::Table {
            head: head.map(str::to_owned).into(),
            rows: rows.into_iter().map(Vec::from).collect(),
        }
    }
}

impl Section {
    pub fn new(
        name: &'static str,
        heading: &'static str,
        guide: impl Into<String>,
        figures: impl IntoIterator<Item = Figure>,
    ) -> Self {
        Self { name, heading, guide: guide.into(), figures: figures.into_iter().collect() }
    }

    pub fn of_settings(figures: impl IntoIterator<Item = Figure>) -> Self {
        Self::new(
            "settings",
            "Settings",
            "What was given, and what was chosen from the data.",
            figures,
        )
    }
}

/// A line for each field that is set.
pub fn settings_table(settings: &impl Serialize) -> Plot {
    let fields = serde_json::to_value(settings).ok().and_then(|it| it.as_object().cloned());
    let line = |(name, value): (String, serde_json::Value)| {
        [name.replace('_', " "), value.as_str().map_or_else(|| value.to_string(), str::to_owned)]
    };
    let is_set = |value: &serde_json::Value| !value.is_null() && *value != serde_json::json!([]);
    Plot::Fields {
        fields: fields.into_iter().flatten().filter(|it| is_set(&it.1)).map(line).collect(),
    }
}
