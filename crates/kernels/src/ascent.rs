//! One optimiser step on a block of parameters, with corrections and penalties fused in.

use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::Block;
use crate::isa::level;
use crate::vector::Summand;

/// The shares of themselves that Adam's two averages keep.
pub const ADAM_DECAYS: [f32; 2] = [0.9, 0.999];
/// What Adam adds to its divisor.
pub const ADAM_EPSILON: f32 = 1e-8;
/// Adding and removing this turns whatever is decaying toward the slow denormal range into 0.
const NEGLIGIBLE: f32 = 1e-18;

/// How a gradient becomes a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// The rate times the gradient.
    Plain,
    /// The rate times a velocity, which keeps this share of itself and adds the gradient.
    Momentum(f32),
    /// Adam (Kingma and Ba 2015) at this step, counted from 1.
    Adam(u64),
}

impl Rule {
    /// How many numbers the rule remembers for each parameter.
    pub fn memory(self) -> usize {
        match self {
            Self::Plain => 0,
            Self::Momentum(_) => 1,
            Self::Adam(_) => 2,
        }
    }

    /// What undoes the start from zero of Adam's two averages.
    pub fn debias(self) -> [f32; 2] {
        let Self::Adam(step) = self else { return [1.0; 2] };
        ADAM_DECAYS.map(|decay| (1.0 - f64::from(decay).powf(step as f64)).recip() as f32)
    }

    /// Where number `slot` of a parameter lies, in a memory of `slots` for each.
    pub fn place(parameter: usize, slot: usize, slots: usize) -> usize {
        (parameter / 16 * slots + slot) * 16 + parameter % 16
    }
}

/// A step uphill on `objective − l1 Σ|w| − ½ l2 Σw²`.
#[derive(Clone, Copy, Debug)]
pub struct Ascent {
    /// The optimiser.
    pub rule: Rule,
    /// The learning rate.
    pub rate: f32,
    /// The L1 penalty, applied by shrinking so that weights can reach 0 exactly.
    pub l1: f32,
    /// The L2 penalty.
    pub l2: f32,
}

/// A rank-two term `Σₖ rows[k] columns[k]ᵀ` that is subtracted from the gradient, and two products
/// of the step `δ` that centering needs.
#[derive(Debug)]
pub struct Correction<'a> {
    /// The factors along the block's rows.
    pub rows: [&'a [f32]; 2],
    /// The factors along its columns.
    pub columns: [&'a [f32]; 2],
    /// `δ · columns[1]` is added to this.
    pub row_shifts: &'a mut [f32],
    /// `δᵀ · rows[0]` is added to this.
    pub column_shifts: &'a mut [f32],
}

impl Ascent {
    /// Steps `parameters`, whose rows are a multiple of 16 long. `memory` is the rule's own, and
    /// starts as zeros.
    pub fn apply(
        &self,
        gradient: Block<'_>,
        parameters: &mut [f32],
        memory: &mut [f32],
        correction: Option<Correction<'_>>,
    ) {
        assert_eq!(memory.len(), parameters.len() * self.rule.memory());
        dispatch!(level(), simd => {
            let stepper = Stepper::new(self, memory);
            match gradient {
                Block::Fixed(sums, step) => run(simd, stepper, sums, step, parameters, correction),
                Block::Float(values) => run(simd, stepper, values, 1.0, parameters, correction),
            }
        });
    }

    /// [`Self::apply`] for any number of parameters. `memory` starts empty.
    pub fn apply_to_any(&self, mut gradient: Vec<f32>, values: &mut [f32], memory: &mut Vec<f32>) {
        let padded = values.len().next_multiple_of(16);
        memory.resize(padded * self.rule.memory(), 0.0);
        if padded == values.len() {
            return self.apply(Block::Float(&gradient), values, memory, None);
        }
        let mut copy = values.to_vec();
        copy.resize(padded, 0.0);
        gradient.resize(padded, 0.0);
        self.apply(Block::Float(&gradient), &mut copy, memory, None);
        values.copy_from_slice(&copy[..values.len()]);
    }
}

#[inline(always)]
fn run<S: Simd, T: Summand>(
    simd: S,
    mut stepper: Stepper<'_>,
    gradient: &[T],
    scale: f32,
    parameters: &mut [f32],
    correction: Option<Correction<'_>>,
) {
    let parameters = parameters.as_chunks_mut::<16>().0;
    let gradient = &gradient.as_chunks::<16>().0[..parameters.len()];
    let Some(Correction { rows, columns, row_shifts, column_shifts }) = correction else {
        for (at, (values, gradient)) in parameters.iter_mut().zip(gradient).enumerate() {
            stepper.step(at, T::load(simd, gradient) * scale, values);
        }
        return;
    };
    let column_shifts = column_shifts.as_chunks_mut::<16>().0;
    let width = column_shifts.len();
    let (first, second) = (&columns[0].as_chunks().0[..width], &columns[1].as_chunks().0[..width]);
    for (row, row_shift) in row_shifts.iter_mut().enumerate() {
        let parameters = &mut parameters[row * width..][..width];
        let gradient = &gradient[row * width..][..width];
        let factors = [rows[0][row], rows[1][row]];
        let mut shift = f32x16::splat(simd, 0.0);
        for at in 0..width {
            let columns = [f32::load(simd, &first[at]), f32::load(simd, &second[at])];
            let term = columns[0].mul_add(factors[0], columns[1] * factors[1]);
            let corrected = T::load(simd, &gradient[at]).mul_sub(scale, term);
            let step = stepper.step(row * width + at, corrected, &mut parameters[at]);
            shift = step.mul_add(columns[1], shift);
            let shifts = &mut column_shifts[at];
            step.mul_add(factors[0], f32::load(simd, shifts)).store_array(shifts);
        }
        *row_shift += shift.reduce_sum();
    }
}

struct Stepper<'a> {
    ascent: Ascent,
    debias: [f32; 2],
    memory: &'a mut [[f32; 16]],
}

impl<'a> Stepper<'a> {
    #[inline(always)]
    fn new(ascent: &Ascent, memory: &'a mut [f32]) -> Self {
        Self { ascent: *ascent, debias: ascent.rule.debias(), memory: memory.as_chunks_mut().0 }
    }

    /// Moves sixteen parameters, and returns by how much.
    #[inline(always)]
    fn step<S: Simd>(&mut self, at: usize, slope: f32x16<S>, values: &mut [f32; 16]) -> f32x16<S> {
        let (simd, Ascent { rule, rate, l1, l2 }) = (slope.simd, self.ascent);
        let old = f32::load(simd, values);
        let slope = old.mul_add(-l2, slope);
        // `gain` is how far a steady slope of 1 moves a parameter, which scales the L1 penalty too.
        let (mut new, gain) = match rule {
            Rule::Plain => (slope.mul_add(rate, old), f32x16::splat(simd, rate)),
            Rule::Momentum(kept) => {
                let velocity = self.remember(at, kept, slope);
                (velocity.mul_add(rate, old), f32x16::splat(simd, rate / (1.0 - kept)))
            }
            Rule::Adam(_) => {
                let [first, second] = ADAM_DECAYS;
                let mean = self.remember(2 * at, first, slope * (1.0 - first));
                let square = self.remember(2 * at + 1, second, slope * slope * (1.0 - second));
                let gain = rate / ((square * self.debias[1]).sqrt() + ADAM_EPSILON);
                ((mean * self.debias[0]).mul_add(gain, old), gain)
            }
        };
        if l1 > 0.0 {
            let shrinkage = gain * l1;
            new -= new.max(-shrinkage).min(shrinkage);
        }
        new = flush(new);
        new.store_array(values);
        new - old
    }

    /// `memory = kept × memory + addition`.
    #[inline(always)]
    fn remember<S: Simd>(&mut self, at: usize, kept: f32, addition: f32x16<S>) -> f32x16<S> {
        let updated = flush(f32::load(addition.simd, &self.memory[at]).mul_add(kept, addition));
        updated.store_array(&mut self.memory[at]);
        updated
    }
}

#[inline(always)]
fn flush<S: Simd>(values: f32x16<S>) -> f32x16<S> {
    (values + NEGLIGIBLE) - NEGLIGIBLE
}
