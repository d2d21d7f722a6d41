//! Model files and checkpoints: safetensors, with JSON under the metadata key `harmonium`.

mod checkpoint;
mod checksum;
mod container;
mod model;
mod network;
mod recommender;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use container::{Container, Fault, may_start_model};
use harmonium_data::{Cause, write};

use crate::error::require_memory;
use crate::{Checkpoint, Error, ErrorKind, Model, Network, Recommender, Result, Runtime};

/// The largest model file: the most weights, in the most layers, would take half of it.
const MOST_BYTES: u64 = 1 << 36;

impl Model {
    /// Opens a model file, or the model in a checkpoint.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        load(path.as_ref(), Self::from_bytes)
    }

    /// Opens a model file that is in memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self::new(model::read(&Container::parse_as(bytes, ModelKind::Model)?)?, Runtime::new()))
    }

    /// Writes the model file, which appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save(path.as_ref(), &self.to_bytes()?)
    }

    /// Finds out, before training, whether a model could be saved at `path`.
    pub fn check_save_path(path: impl AsRef<Path>) -> Result<()> {
        Ok(write::check_writable(path.as_ref())?)
    }

    /// The bytes of the model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(model::write(self)?.into_bytes()?)
    }
}

impl Recommender {
    /// Opens a model file of ratings.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        load(path.as_ref(), Self::from_bytes)
    }

    /// Opens one that is in memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let container = Container::parse_as(bytes, ModelKind::Recommender)?;
        Ok(Self { parts: Arc::new(recommender::read(&container)?), runtime: Runtime::new() })
    }

    /// Writes the model file, which appears whole or not at all. It holds the training ratings.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save(path.as_ref(), &self.to_bytes()?)
    }

    /// The bytes of the model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(recommender::write(&self.parts)?.into_bytes()?)
    }
}

impl Network {
    /// Opens the file of a fine-tuned network.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        load(path.as_ref(), Self::from_bytes)
    }

    /// Opens one that is in memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let parts = network::read(&Container::parse_as(bytes, ModelKind::Network)?)?;
        Ok(Self { parts: Arc::new(parts), runtime: Runtime::new() })
    }

    /// Writes the model file, which appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save(path.as_ref(), &self.to_bytes()?)
    }

    /// The bytes of the model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(network::write(&self.parts)?.into_bytes()?)
    }
}

/// The type that a model file opens as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ModelKind {
    /// [`Model`].
    Model,
    /// [`Network`].
    Network,
    /// [`Recommender`].
    Recommender,
}

impl ModelKind {
    fn described(self) -> &'static str {
        match self {
            Self::Model => "a generative model of rows (from train)",
            Self::Network => "a fine-tuned network (from finetune)",
            Self::Recommender => "a model of ratings (from train --kind ratings)",
        }
    }
}

/// What a model file holds.
pub fn model_kind(path: impl AsRef<Path>) -> Result<ModelKind> {
    load(path.as_ref(), |bytes| Ok(Container::parse(bytes)?.kind()?))
}

impl Checkpoint {
    /// Opens a checkpoint.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        load(path.as_ref(), Self::from_bytes)
    }

    /// Writes the checkpoint, which appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save(path.as_ref(), &self.to_bytes()?)
    }

    /// Opens a checkpoint that is in memory. A model file opens as one without chains.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let container = Container::parse_as(bytes, ModelKind::Model)?;
        let model = Model::new(model::read(&container)?, Runtime::new());
        Ok(checkpoint::read(&container, model)?)
    }

    /// The bytes of the model's file, with the state of training added.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut container = model::write(&self.model)?;
        checkpoint::write(self, &mut container)?;
        Ok(container.into_bytes()?)
    }
}

fn load<T>(path: &Path, parse: fn(&[u8]) -> Result<T>) -> Result<T> {
    let name = path.display().to_string();
    let named = |error: Error| Error::new(error.kind(), format!("{name}: {error}"));
    let failed = |error| Cause::Io(error).of(&name);
    let (mut file, mut bytes) = (File::open(path).map_err(failed)?, Vec::new());
    file.by_ref().take(16).read_to_end(&mut bytes).map_err(failed)?;
    // What is plainly no model may be of any size, or endless.
    if may_start_model(&bytes) {
        let size = file.metadata().map_err(failed)?.len();
        if size > MOST_BYTES {
            let message =
                format!("a model file may have {} GiB, and this has more", MOST_BYTES >> 30);
            return Err(named(Error::new(ErrorKind::Model, message)));
        }
        require_memory(3 * size as usize, "the model", "use a larger machine").map_err(named)?;
        file.read_to_end(&mut bytes).map_err(failed)?;
    }
    parse(&bytes).map_err(named)
}

pub(crate) fn save(path: &Path, bytes: &[u8]) -> Result<()> {
    Ok(write::replace(path, |out| Ok(out.write_all(bytes)?))?)
}

#[doc(hidden)]
impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::new(ErrorKind::Model, fault)
    }
}
