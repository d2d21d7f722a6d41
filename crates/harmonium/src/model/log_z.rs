//! The partition function: exact where that is quick, else bracketed by annealing in both directions.

use harmonium_core::engine::{Needs, sweep_cost};
use harmonium_core::likelihood::{
    Annealing, annealed_log_z, exact_cost, exact_log_z, reverse_log_z,
};
use harmonium_kernels::{Dataset, Stream};
use serde::{Deserialize, Serialize};

use crate::error::{require_count, require_memory};
use crate::train::{MOST_CELLS, checksum_of};
use crate::{Model, Result, Task};

const DEFAULT_CHAINS: usize = 100;
const FIRST_STEPS: usize = 2000;
const LENGTHENING: usize = 4;
/// The longest run that is tried unasked, and what it may cost: 128,000 steps of 784 × 500.
const MOST_DEFAULT_STEPS: usize = 128_000;
pub(crate) const DEFAULT_WORK: u64 = 1 << 43;
const MOST_STEPS: usize = 100_000_000;
/// Annealing is lengthened until the two directions are this close, and the error bar this small.
const CLOSE_ENOUGH: f64 = 0.5;
const SMALL_ENOUGH: f64 = 0.1;
/// Further apart than this, neither estimate is the answer.
const MOST_DISAGREEMENT: f64 = 1.0;
const FEWEST_EFFECTIVE_CHAINS: f64 = 10.0;

/// How likelihoods are worked out.
///
/// With nothing set, `log Z` is the one stored with the model, or is worked out once and kept.
#[derive(Clone, Debug, Default)]
pub struct LikelihoodOptions {
    pub(super) seed: Option<u64>,
    pub(super) ais_chains: Option<usize>,
    pub(super) ais_steps: Option<usize>,
}

impl LikelihoodOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The seed for binarising rows of probabilities, and for a fresh estimate if `log Z` is not exact.
    #[must_use]
    pub fn seed(self, seed: impl Into<Option<u64>>) -> Self {
        Self { seed: seed.into(), ..self }
    }

    /// Estimates `log Z` afresh, by this many annealing runs (default 100).
    #[must_use]
    pub fn ais_chains(self, chains: impl Into<Option<usize>>) -> Self {
        Self { ais_chains: chains.into(), ..self }
    }

    /// Estimates `log Z` afresh, by runs of this many steps. By default they are lengthened as needed.
    #[must_use]
    pub fn ais_steps(self, steps: impl Into<Option<usize>>) -> Self {
        Self { ais_steps: steps.into(), ..self }
    }
}

/// The log of the partition function, in nats.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LogZ {
    /// The value or estimate.
    pub value: f64,
    /// Its standard error; 0 if it is exact.
    pub stderr: f64,
    /// How it was found.
    pub method: LogZMethod,
    /// For AIS, the steps of each run.
    pub steps: Option<usize>,
    /// For AIS, how many equally weighted runs the estimate is worth.
    pub effective_chains: Option<f64>,
    /// The estimate by reverse AIS from rows of data, which tends to err high.
    pub reverse: Option<f64>,
}

/// How `log Z` was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LogZMethod {
    /// By enumerating the smaller layer.
    Exact,
    /// By annealed importance sampling, which tends to err low, and so to flatter the model.
    Ais,
}

impl LogZ {
    fn gap(&self) -> f64 {
        self.reverse.map_or(0.0, |reverse| (reverse - self.value).abs())
    }

    /// False if the two directions of annealing are over a nat apart, so that neither is the answer.
    pub fn is_settled(&self) -> bool {
        self.gap() <= MOST_DISAGREEMENT
    }

    pub(super) fn warning(&self) -> Option<String> {
        if !self.is_settled() {
            return Some(format!(
                "AIS and reverse AIS do not agree: they are {:.1} nats apart, {}, or train with \
                 --method jump if the data has separate modes",
                self.gap(),
                what_disagreement_means("likelihood", self.reverse < Some(self.value))
            ));
        }
        self.effective_chains.filter(|&chains| chains < FEWEST_EFFECTIVE_CHAINS).map(|chains| {
            format!(
                "log Z rests on only {chains:.1} effective annealing runs, so the likelihood may be \
                 too high by more than its error bar; anneal for longer (--ais-steps)"
            )
        })
    }
}

/// AIS flatters a model. If its reverse flatters it more, they have crossed and enclose nothing.
pub(super) fn what_disagreement_means(measure: &str, have_crossed: bool) -> String {
    let meaning = match have_crossed {
        true => "may be worse than either says, as when a model favors modes far from the data",
        false => "is uncertain, and probably lies between the two",
    };
    format!("so the {measure} {meaning}; anneal for longer (--ais-steps)")
}

/// What is known of `log Z` may be taken on trust, or be held against rows.
#[derive(Clone, Copy)]
pub(crate) enum Check<'a> {
    Trust(Option<&'a Dataset>),
    /// Runs get no longer than this much work.
    Against(&'a Dataset, u64),
}

impl Model {
    /// `log Z`: exact if one layer has few enough states (about 2²⁵), else estimated by AIS.
    pub fn log_z(&self, options: &LikelihoodOptions) -> Result<LogZ> {
        self.refuse_deep("log Z")?;
        self.refuse_counts("single log Z, but one for each length")?;
        self.find_log_z(options, Check::Trust(None))
    }

    /// `log Z`, if it was stored with the model or has been worked out since.
    pub fn known_log_z(&self) -> Option<LogZ> {
        self.parts.log_z.get().copied()
    }

    pub(crate) fn find_log_z(&self, options: &LikelihoodOptions, check: Check<'_>) -> Result<LogZ> {
        let is_small = exact_cost(self.layout(), self.hidden_units()).is_some();
        let asks_for_ais = options.ais_chains.is_some() || options.ais_steps.is_some();
        let (states, work) = match check {
            Check::Trust(states) => (states, DEFAULT_WORK),
            Check::Against(states, work) => (Some(states), work),
        };
        if asks_for_ais || (options.seed.is_some() && !is_small) {
            return self.anneal(options, None, states, work);
        }
        let found = match (self.known_log_z(), check) {
            (Some(known), Check::Against(..)) if known.method == LogZMethod::Ais => {
                return self.anneal(options, Some(known), states, work);
            }
            (Some(known), _) => known,
            (None, _) if is_small => self.enumerate()?,
            (None, _) => self.anneal(options, None, states, work)?,
        };
        Ok(*self.parts.log_z.get_or_init(|| found))
    }

    fn enumerate(&self) -> Result<LogZ> {
        self.runtime.stay_on_cpu("the exact sum for log Z");
        let progress = &mut self.runtime.progress(Task::Normalizing);
        let value = exact_log_z(&self.parts.rbm, &mut self.runtime.pool(), progress)?;
        let method = LogZMethod::Exact;
        Ok(LogZ { value, stderr: 0.0, method, steps: None, effective_chains: None, reverse: None })
    }

    /// Anneals for longer and longer, until the estimate is good or a run would cost over `work`.
    /// `known` stands in for the first forward run.
    fn anneal(
        &self,
        options: &LikelihoodOptions,
        mut known: Option<LogZ>,
        states: Option<&Dataset>,
        work: u64,
    ) -> Result<LogZ> {
        let (shape, path) = (self.parts.rbm.shape(), self.path());
        let chains = options.ais_chains.unwrap_or(DEFAULT_CHAINS);
        let most_chains = (MOST_CELLS / (shape.0 + shape.1)).max(DEFAULT_CHAINS);
        require_count("the number of AIS chains", chains, 2, most_chains)?;
        let what = format_args!("annealing {chains} chains");
        require_memory(10 * chains * (shape.0 + shape.1), what, "use fewer AIS chains")?;
        let affordable = work / (path.step_cost() * sweep_cost(shape, DEFAULT_CHAINS)) as u64;
        let longest = affordable.clamp(FIRST_STEPS as u64 / 4, MOST_DEFAULT_STEPS as u64) as usize;
        let stored =
            known.and_then(|known| known.steps).map(|steps| steps.clamp(1, MOST_DEFAULT_STEPS));
        let mut steps = options.ais_steps.or(stored).unwrap_or(FIRST_STEPS.min(longest));
        require_count("the number of AIS steps", steps, 1, MOST_STEPS)?;

        if self.runtime.team().is_some() {
            let job = (self.hidden_bias(), states.map(checksum_of), options);
            self.runtime.agree("model, rows and options", format_args!("{job:?}"))?;
        }
        let engine =
            &mut *self.runtime.engine(self.parts.rbm.clone(), Needs::of_path(&path).on(states))?;
        let progress = &mut self.runtime.progress(Task::Normalizing);
        loop {
            let run = Annealing { chains, steps };
            let stream = Stream::new(options.seed.unwrap_or(0)).child(0).child(steps as u64);
            let is_stored = known.is_some();
            let mut log_z = match known.take() {
                Some(known) => known,
                None => {
                    let found = annealed_log_z(engine, &path, run, stream.child(0), progress)?;
                    LogZ {
                        value: found.log.value,
                        stderr: found.log.stderr,
                        method: LogZMethod::Ais,
                        steps: Some(steps),
                        effective_chains: Some(found.effective_chains),
                        reverse: None,
                    }
                }
            };
            let is_last = options.ais_steps.is_some() || steps * 3 / 2 > longest;
            let is_precise =
                log_z.stderr <= SMALL_ENOUGH || (is_stored && log_z.warning().is_none());
            if let Some(states) = states.filter(|_| is_precise || is_last) {
                log_z.reverse = Some(
                    reverse_log_z(engine, &path, states, run, stream.child(1), progress)?.value,
                );
            }
            // A stored estimate that still holds is kept, so that `score` and `evaluate` agree.
            let enough = if is_stored { MOST_DISAGREEMENT } else { CLOSE_ENOUGH };
            if is_last || (is_precise && log_z.gap() <= enough) {
                return Ok(log_z);
            }
            steps = longest.min(steps * LENGTHENING);
        }
    }
}
