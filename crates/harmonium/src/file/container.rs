//! Named `f32` tensors and JSON entries, with a format number and a checksum.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use harmonium_core::are_sound;
use harmonium_kernels::{Batch, BitMatrix};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::checksum;
use crate::{DataKind, ModelKind};

const FORMAT: u64 = 1;
const KEY: &str = "harmonium";

/// Each way in which bytes can fail to be a model.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error("this is not a model file")]
    NotSafetensors,
    #[error("the model file is empty")]
    Empty,
    #[error("the model file is cut short or damaged ({0})")]
    Container(#[from] SafeTensorError),
    #[error("this safetensors file is not a Harmonium model: it has no \"{KEY}\" metadata")]
    Foreign,
    #[error("the model has format {0}, and this release reads up to {FORMAT}; upgrade Harmonium")]
    Newer(u64),
    #[error("the model's metadata is damaged: {0}")]
    Metadata(String),
    #[error("this is {}, and the job needs {}", .0.described(), .1.described())]
    OtherKind(ModelKind, ModelKind),
    #[error("the model has no tensor {0}")]
    NoTensor(String),
    #[error("the model's tensor {0} is not float32 of shape {1:?}")]
    Shape(String, Vec<usize>),
    #[error("the model's tensor {0} holds values that are NaN, infinite or beyond 1e15")]
    NotFinite(String),
    #[error(
        "the model is damaged: its contents do not match their checksum\n  \
         if you changed them on purpose, remove \"checksum\" from the metadata"
    )]
    Checksum,
}

impl Fault {
    pub fn inconsistent(what: &str) -> Self {
        Self::Metadata(what.to_owned())
    }
}

/// JSON follows the eight bytes of its length.
pub(super) fn may_start_model(bytes: &[u8]) -> bool {
    bytes.get(8).is_none_or(|&first| first == b'{')
}

/// The type, the shape and the bytes.
type Tensor<'a> = (Dtype, Vec<usize>, Cow<'a, [u8]>);

#[derive(Default)]
pub(super) struct Container<'a> {
    tensors: BTreeMap<String, Tensor<'a>>,
    entries: Map<String, Value>,
}

impl<'a> Container<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Fault> {
        if bytes.is_empty() {
            return Err(Fault::Empty);
        }
        if !may_start_model(bytes) {
            return Err(Fault::NotSafetensors);
        }
        let (_, header) = SafeTensors::read_metadata(bytes)?;
        let json =
            header.metadata().as_ref().and_then(|keys| keys.get(KEY)).ok_or(Fault::Foreign)?;
        let entries = serde_json::from_str(json).map_err(|it| Fault::Metadata(it.to_string()))?;
        let tensors = (SafeTensors::deserialize(bytes)?.tensors().into_iter())
            .map(|(name, it)| (name, (it.dtype(), it.shape().to_vec(), it.data().into())))
            .collect();
        let container = Self { tensors, entries };
        match container.entry("format")? {
            FORMAT => Ok(container),
            0 => Err(Fault::inconsistent("there is no format 0")),
            newer => Err(Fault::Newer(newer)),
        }
    }

    pub fn kind(&self) -> Result<ModelKind, Fault> {
        let kind = self.entries.get("schema").and_then(|schema| schema.get("kind"));
        let kind = DataKind::deserialize(kind.unwrap_or(&Value::Null))
            .map_err(|error| Fault::Metadata(format!("schema: {error}")))?;
        Ok(match kind {
            DataKind::Ratings => ModelKind::Recommender,
            _ if self.entries.contains_key(super::network::ENTRY) => ModelKind::Network,
            _ => ModelKind::Model,
        })
    }

    /// Parses a file that must be of this kind.
    pub fn parse_as(bytes: &'a [u8], wanted: ModelKind) -> Result<Self, Fault> {
        let container = Self::parse(bytes)?;
        match container.kind()? {
            found if found == wanted => Ok(container),
            found => Err(Fault::OtherKind(found, wanted)),
        }
    }

    /// Says whether there is a checksum, unless it is wrong.
    pub fn verify(&self) -> Result<bool, Fault> {
        match self.entry::<Option<u32>>("checksum")? {
            Some(sum) if sum != self.checksum() => Err(Fault::Checksum),
            sum => Ok(sum.is_some()),
        }
    }

    /// CRC-32 of the other entries, and of the tensors in the order of their names.
    fn checksum(&self) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        checksum::add_entries(&mut hasher, &self.entries, Some("checksum"));
        for (name, (_, _, bytes)) in &self.tensors {
            checksum::add_text(&mut hasher, name);
            hasher.update(bytes);
        }
        hasher.finalize()
    }

    /// An entry of the metadata. One that is absent counts as `null`.
    pub fn entry<T: DeserializeOwned>(&self, key: &str) -> Result<T, Fault> {
        T::deserialize(self.entries.get(key).unwrap_or(&Value::Null))
            .map_err(|error| Fault::Metadata(format!("{key}: {error}")))
    }

    pub fn set_entry(&mut self, key: &str, value: impl Serialize) -> Result<(), Fault> {
        let value = serde_json::to_value(value).map_err(|it| Fault::Metadata(it.to_string()))?;
        self.entries.insert(key.to_owned(), value);
        Ok(())
    }

    /// The length of a tensor's first axis, if there is such a tensor.
    pub fn rows(&self, name: &str) -> Option<usize> {
        self.tensors.get(name).map(|(_, shape, _)| shape.first().copied().unwrap_or(0))
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, Fault> {
        let found = self.tensors.get(name).ok_or_else(|| Fault::NoTensor(name.to_owned()))?;
        if (found.0, &*found.1) != (Dtype::F32, shape) {
            return Err(Fault::Shape(name.to_owned(), shape.to_vec()));
        }
        let values: Vec<_> =
            found.2.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        if are_sound(&values) { Ok(values) } else { Err(Fault::NotFinite(name.to_owned())) }
    }

    pub fn set_tensor(&mut self, name: &str, shape: &[usize], values: &[f32]) {
        let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.tensors.insert(name.to_owned(), (Dtype::F32, shape.to_vec(), bytes.into()));
    }

    /// The states of this many units in a tensor of zeros and ones, if there is one.
    pub fn states(&self, name: &str, units: usize) -> Result<Option<BitMatrix>, Fault> {
        let Some(rows) = self.rows(name).filter(|&rows| rows > 0) else { return Ok(None) };
        let values = self.tensor(name, &[rows, units])?;
        Ok(Some(BitMatrix::from_fn(rows, units, |row, unit| values[row * units + unit] != 0.0)))
    }

    pub fn set_states(&mut self, name: &str, states: &BitMatrix) {
        if states.rows() > 0 {
            let values = Batch::Bits(states.clone()).to_matrix();
            self.set_tensor(name, &[states.rows(), states.columns()], values.values());
        }
    }

    pub fn into_bytes(mut self) -> Result<Vec<u8>, Fault> {
        self.set_entry("format", FORMAT)?;
        self.set_entry("checksum", self.checksum())?;
        let mut views = Vec::new();
        for (name, (dtype, shape, bytes)) in &self.tensors {
            views.push((name, TensorView::new(*dtype, shape.clone(), bytes)?));
        }
        let metadata = HashMap::from([(KEY.to_owned(), Value::Object(self.entries).to_string())]);
        Ok(safetensors::serialize(views, Some(metadata))?)
    }
}
