//! Greedy training: each further layer learns draws of the hidden units below it.

use std::sync::Arc;

use harmonium_core::ranks::Share;
use harmonium_core::units::{Kind, Layout};
use harmonium_data::Schema;
use harmonium_data::schema::Hints;
use harmonium_kernels::{Dataset, Stream};

use super::settings::LEAST_BYTES_PER_WEIGHT;
use super::{LAYER_STREAM, MOST_CELLS, Rows, diagnosis, trials};
use crate::error::{require, require_count, require_memory};
use crate::model::Parts;
use crate::{Event, HiddenKind, Method, Model, Result, TrainOptions, Training};

const MOST_LAYERS: usize = 32;
/// The draws that a layer learns from, as far as each row has between so many.
const DRAWS: usize = 500_000;
const DRAWS_PER_ROW: (usize, usize) = (2, 64);

/// What a run knows beside the layer that it is on.
#[derive(Clone, Debug)]
pub(super) struct Stack {
    /// The options of all layers.
    pub options: TrainOptions,
    /// The layers that are done, and the rows of the first.
    pub lower: Option<(Model, Arc<Rows>)>,
}

impl Stack {
    pub fn new(options: &TrainOptions) -> Result<Self> {
        let sizes = Vec::from_iter(options.hidden.iter().chain(&options.upper).copied());
        require_count("the number of layers", sizes.len().max(1), 1, MOST_LAYERS)?;
        for pair in sizes.windows(2) {
            require_count("the number of hidden units", pair[1], 1, MOST_CELLS / pair[0].max(32))?;
            let what = format_args!("training {} × {} weights", pair[0], pair[1]);
            require_memory(
                LEAST_BYTES_PER_WEIGHT * pair[0] * pair[1],
                what,
                "use fewer hidden units",
            )?;
            let is_small = pair[0].min(pair[1]) <= 16;
            require(
                is_small || options.method != Some(Method::Exact),
                "exact training needs at most 16 units on one side of each further layer",
            )?;
        }
        require(
            sizes.len() > 1 || options.top_units != Some(HiddenKind::Gaussian),
            "Gaussian top units need a layer below them, as in --hidden 500,30",
        )?;
        Ok(Self { options: options.clone().valid(None), lower: None })
    }

    /// The layer that is being trained, from 0.
    pub fn index(&self) -> usize {
        self.lower.as_ref().map_or(0, |(lower, _)| lower.layer_sizes().len())
    }

    pub fn has_more(&self) -> bool {
        self.index() < self.options.upper.len()
    }

    /// The layers so far, with this one on top.
    pub fn under(&self, top: Model) -> Model {
        let Some((lower, _)) = &self.lower else { return top };
        let mut parts = Parts::clone(&lower.parts);
        parts.upper.push(top.parts);
        Model::new(parts, self.options.runtime.clone())
    }

    /// What the layer above `lower` learns from.
    pub fn lifted(&self, lower: &Model, first: &Rows) -> Result<Rows> {
        let (sizes, seed) = (lower.layer_sizes(), self.options.seed.unwrap_or(0));
        let (stream, units) = (
            Stream::new(seed).child(LAYER_STREAM).child(sizes.len() as u64),
            sizes[sizes.len() - 1],
        );
        let lift = |rows: &Dataset, copies: usize, stream| -> Result<_> {
            let states = lower
                .draws_upward(rows, sizes.len(), (copies, true), stream)?
                .pop()
                .unwrap_or_default();
            let weights = rows
                .weights
                .as_ref()
                .map(|all| all.iter().flat_map(|&it| std::iter::repeat_n(it, copies)).collect());
            Ok(Arc::new(Dataset { weights, ..states.into() }))
        };
        let copies = (DRAWS / first.count()).clamp(DRAWS_PER_ROW.0, DRAWS_PER_ROW.1);
        // The learning curve anneals, which Gaussian hidden units cannot.
        let is_measured =
            self.options.of_layer(sizes.len()).top_units != Some(HiddenKind::Gaussian);
        let train = lift(&first.train, copies, stream.child(0))?;
        let share = first.share.as_ref().map(|share| -> Result<_> {
            let stream = stream.child(2 + self.options.runtime.rank() as u64);
            Ok(Arc::new(Share::new(&share.team, lift(&share.rows, copies, stream)?)))
        });
        Ok(Rows {
            share: share.transpose()?,
            schema: Schema::plain(units),
            layout: Arc::new(Layout::of(Kind::Bernoulli, units)),
            train,
            valid: first
                .valid
                .as_ref()
                .filter(|_| is_measured)
                .map(|rows| lift(rows, 1, stream.child(1)))
                .transpose()?,
            copies,
        })
    }
}

impl TrainOptions {
    /// The options of one layer, from 0.
    pub(super) fn of_layer(&self, index: usize) -> Self {
        let mut own = Self {
            upper: Vec::new(),
            top_units: self.top_units.filter(|_| index == self.upper.len()),
            time: self.time.map(|time| time / (self.upper.len() as u32 + 1)),
            ..self.clone()
        };
        if let Some(&hidden) = index.checked_sub(1).and_then(|at| self.upper.get(at)) {
            own = Self {
                hidden: Some(hidden),
                hints: Hints::default(),
                sigma: None,
                reweight: None,
                ..own
            };
            own.seed = self.seed.map(|seed| seed.wrapping_add(index as u64)).or(Some(index as u64));
        }
        if own.top_units == Some(HiddenKind::Gaussian) {
            own.method = own.method.filter(|it| it.is_contrastive()).or(Some(Method::Cd));
            (own.chains, own.sparsity, own.sparsity_cost) = (None, None, None);
        }
        own
    }
}

impl Training {
    /// Goes on to the next layer. If it is interrupted, nothing has changed.
    pub(super) fn climb(&mut self) -> Result<()> {
        let done = self.confirmed_model()?;
        let idle = diagnosis::idle_units(
            &done.parts.rbm,
            &self.rows.some_states(&self.rows.train),
            &self.runtime,
        );
        let first = Arc::clone(self.stack.lower.as_ref().map_or(&self.rows, |(_, first)| first));
        let (lower, number) = (self.stack.under(done), self.stack.index() + 2);
        let rows = self.stack.lifted(&lower, &first)?;
        let settings = trials::settle(&self.stack.options.of_layer(number - 1), &rows)?;
        idle.inspect(|it| {
            self.runtime.tell(Event::Warning(&format!("layer {}: {it}", number - 1)))
        });
        self.runtime.tell(Event::Layer {
            number,
            count: self.stack.options.upper.len() + 1,
            settings: &settings,
        });
        let trainer = trials::new_trainer(&settings, &rows, &self.runtime)?;
        *self = Self::around(
            trainer,
            settings,
            Arc::new(rows),
            Stack { lower: Some((lower, first)), ..self.stack.clone() },
        )?;
        Ok(())
    }
}
