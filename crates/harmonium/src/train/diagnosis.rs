//! What a trained model's user should be warned of, each with its remedy.

use std::sync::Arc;

use harmonium_core::engine::Needs;
use harmonium_core::likelihood::Estimate;
use harmonium_core::sample::{Origin, Recall, gibbs};
use harmonium_core::{Independent, Interrupted, Progress, Rbm};
use harmonium_kernels::{Dataset, Stream};

use super::rows::log_weights;
use crate::{Runtime, Settings, Task};

/// A hidden unit whose mean stays this close to 0, or to 1, on every row says nothing.
const IDLE: f32 = 0.01;
/// Chains that keep this much of their variance for this many sweeps are in separate modes.
const STUCK: f64 = 0.3;
const STUCK_SWEEPS: usize = 1000;
const STUCK_CHAINS: usize = 200;
/// A small mode holds little of the variance, but each chain in it keeps this many times its share.
const FAR_OUT: f64 = 1.5;

/// Warns if over a quarter of the hidden units are dead or saturated.
pub(super) fn idle_units(rbm: &Rbm, rows: &Dataset, runtime: &Runtime) -> Option<String> {
    let (means, units) = (rbm.hidden_means(&rows.values, &mut runtime.pool()), rbm.shape().1);
    let count = |is_idle: fn(f32) -> bool| {
        (0..units)
            .filter(|&unit| (0..means.rows()).all(|row| is_idle(means.row(row)[unit])))
            .count()
    };
    let (dead, saturated) = (count(|mean| mean < IDLE), count(|mean| mean > 1.0 - IDLE));
    (4 * (dead + saturated) > units).then(|| {
        format!(
            "of {units} hidden units, {dead} are dead (always off) and {saturated} saturated (always \
             on); lower the learning rate, keep centering on, or use fewer units"
        )
    })
}

/// Warns if the training rows gain over twice as much on the baseline as the held-out ones do.
/// The difference between the two needs no `log Z`.
pub(super) fn overfitting(
    rbm: &Rbm,
    baseline: &Independent,
    rows: [&Dataset; 2],
    held_out_gain: f64,
    runtime: &Runtime,
) -> Result<Option<String>, Interrupted> {
    let [on_rows, on_valid] = rows.map(|rows| -> Result<_, Interrupted> {
        let ours = log_weights(
            rbm,
            baseline,
            rows,
            &mut runtime.pool(),
            &mut runtime.progress(Task::Inferring),
        )?;
        let gains =
            ours.into_iter().zip(baseline.log_likelihood(rows)).map(|(ours, theirs)| ours - theirs);
        Ok(Estimate::over_rows(rows, &Vec::from_iter(gains)))
    });
    let (on_rows, on_valid) = (on_rows?, on_valid?);
    let gap = on_rows.value - on_valid.value;
    Ok((gap > held_out_gain.max(1.0) && gap > 3.0 * on_rows.stderr.hypot(on_valid.stderr)).then(|| {
        format!(
            "the model is overfitting: training rows score {gap:.1} nats above held-out ones; use \
             more rows, a stronger L2 penalty, fewer hidden units or fewer updates"
        )
    }))
}

/// Warns if nothing was held out and the model has room for every value.
pub(super) fn unchecked_fit(settings: &Settings) -> Option<String> {
    (settings.valid_rows == 0 && settings.rows <= 2 * settings.hidden).then(|| {
        format!(
            "{} hidden units can learn {} rows by heart, and none were held out to show overfitting; \
             use more rows, or hold some out (--valid)",
            settings.hidden, settings.rows
        )
    })
}

/// Whether plain Gibbs chains from these rows stay in the modes that they start in.
pub(super) fn has_separate_modes(
    rbm: Rbm,
    rows: &Dataset,
    stream: Stream,
    runtime: &Runtime,
    progress: Progress<'_>,
) -> crate::Result<bool> {
    let some = stream.child(0).permutation(rows.rows()).into_iter().cycle().take(STUCK_CHAINS);
    let (engine, origin) = (
        &mut *runtime.engine(rbm, Needs::default().on(Some(rows)))?,
        Origin::Rows(Arc::new(rows.select(&Vec::from_iter(some)))),
    );
    let early = gibbs(engine, &origin, STUCK_CHAINS, 1, stream.child(1), progress)?;
    let late = gibbs(engine, &origin, STUCK_CHAINS, STUCK_SWEEPS, stream.child(2), progress)?;
    let recall = Recall::between(&early.visible, &late.visible);
    let far_out = recall.chains.iter().filter(|&&closeness| closeness > FAR_OUT).count();
    Ok((recall.mean() > STUCK || far_out >= 2) && recall.exceeds(5.0))
}

pub(super) const NOT_MIXING: &str = "the chains do not mix: they stay in separate modes, whose \
    shares in the model may be far from those in the data; train with --method jump, or with \
    a stronger L2 penalty";

pub(super) fn divergence(settings: &Settings, updates: u64) -> String {
    let Settings { learning_rate, l2, .. } = settings;
    format!(
        "training diverged at update {updates}: the parameters grew without bound; lower the \
         learning rate ({learning_rate}), and keep its product with the L2 penalty ({l2}) below 1"
    )
}
