//! `harmonium export`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use harmonium::{Model, ModelKind, Network};

use crate::arguments::refuse;
use crate::output::refuse_to_replace;

#[derive(Args)]
pub struct Export {
    /// A model file from `harmonium train` or `harmonium finetune`
    model: PathBuf,
    /// The ONNX file to write
    #[arg(long, short, value_name = "FILE.onnx")]
    output: PathBuf,
    /// Give the features of this layer of a deep belief network, from 1 [default: the last]
    #[arg(long, value_name = "N")]
    layer: Option<usize>,
}

impl Export {
    pub fn run(self) -> Result<()> {
        refuse_to_replace([&*self.model], &self.output)?;
        if harmonium::model_kind(&self.model)? == ModelKind::Network {
            refuse(self.layer.is_some(), "a fine-tuned network is exported whole")?;
            return Ok(Network::load(&self.model)?.export(&self.output)?);
        }
        let model = Model::load(&self.model)?;
        Ok(model
            .first_layers(self.layer.unwrap_or(model.layer_sizes().len()))?
            .export(&self.output)?)
    }
}
