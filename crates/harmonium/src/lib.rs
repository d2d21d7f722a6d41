//! Fast restricted Boltzmann machines with an honest likelihood.
//!
//! Rows come and go as a [`Table`]. [`Model::train`] fits a [`Model`], which then measures,
//! transforms, samples and fills in gaps. With several layers it is a deep belief network, and
//! [`Model::finetune`] makes a [`Network`] of it. [`Ratings`] have a [`Recommender`] instead.
//! A [`Runtime`] sets the threads and the device, and hears of progress.
//!
//! ```
//! use harmonium::{LikelihoodOptions, Model, SampleOptions, Table, TrainOptions};
//!
//! // Two patterns of four columns, sixty times each.
//! let data = Table::from_values(4, &[1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0].repeat(60))?;
//! let model = Model::train(&data, &TrainOptions::new().hidden(4).updates(2000))?;
//!
//! let result = model.evaluate(&data, &LikelihoodOptions::new())?;
//! assert!(result.log_likelihood > result.baseline.log_likelihood + 1.0);
//!
//! assert_eq!(model.transform(&data)?.columns(), 4);
//! assert_eq!(model.sample(10, &SampleOptions::new())?.rows(), 10);
//! # Ok::<(), harmonium::Error>(())
//! ```

#[doc(hidden)]
#[allow(missing_docs)]
pub mod classic;
mod column;
mod device;
mod error;
mod file;
#[doc(hidden)]
pub mod internal;
mod model;
mod network;
mod onnx;
mod prediction;
mod ranks;
mod ratings;
mod reading;
mod recommender;
mod report;
mod runtime;
mod table;
mod table_builder;
mod train;

pub use column::{Cell, Column};
pub use error::{Error, ErrorKind, Result};
pub use file::{ModelKind, model_kind};
pub use harmonium_core::engine::Precision;
pub use harmonium_core::ranks::Communicator;
pub use harmonium_core::train::{Method, Optimizer, Schedule};
pub use harmonium_data::schema::{ColumnKind, DataKind};
pub use model::{
    Baseline, BoundEvaluation, CdBias, ColumnInfo, Evaluation, ImputeOptions, LikelihoodOptions,
    LogZ, LogZMethod, Model, SampleMethod, SampleOptions, ScoreOptions,
};
pub use network::{
    FinetuneOptions, FinetunePoint, FinetuneSettings, Finetuned, Goal, Network, NetworkErrors,
    NetworkEvaluation,
};
pub use prediction::PredictOptions;
pub use ratings::Ratings;
pub use reading::ReadOptions;
pub use recommender::{
    Per, RatingBaseline, RatingEvaluation, RecommendOptions, Recommender, RecommenderSettings,
};
pub use report::{Report, ReportOptions};
pub use runtime::{Event, Runtime, Task};
pub use table::Table;
pub use table_builder::TableBuilder;
pub use train::{
    Checkpoint, CurvePoint, HiddenKind, Settings, Sigma, TrainOptions, Trained, TrainedRecommender,
    Training, Validation,
};
