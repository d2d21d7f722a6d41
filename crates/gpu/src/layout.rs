//! What the host and the shaders agree on: where things lie in buffers, and what a call says.

use bytemuck::{Pod, Zeroable};
use harmonium_core::units;
use harmonium_kernels::{ADAM_DECAYS, ADAM_EPSILON};

/// Defines constants for both sides. WGSL reads a Rust literal of these types as it is.
macro_rules! shared {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: $type = $value;)*

        pub fn wgsl_constants() -> String {
            [$(format!("const {}: {} = {:?};\n", stringify!($name), stringify!($type), $name)),*]
                .concat()
        }
    };
}

shared! {
    // The nets on a path.
    OWN: u32 = 0;
    ANCHOR: u32 = 1;
    BASE: u32 = 2;

    // The planes of a chain, each with a number for every unit.
    VALUES: u32 = 0;
    /// The values that the other layer's sums are those of.
    SENT: u32 = 1;
    /// One plane each for the own net and the anchor.
    SUMS: u32 = 2;
    /// Of the hidden layer. The visible layer keeps the scores of its categories here.
    MEANS: u32 = 4;
    /// Which units are not clamped.
    FREE: u32 = 5;
    CHAIN_PLANES: u32 = 6;
    TALLY_BITS: u32 = 30;

    // The planes of the vectors.
    KINDS: u32 = 0;
    GROUP_STARTS: u32 = 1;
    GROUP_ENDS: u32 = 2;
    /// One plane for each net, as of the next.
    BIASES: u32 = 3;
    LOG_SIGMAS: u32 = 6;
    /// `μ` and `λ`.
    OFFSETS: u32 = 9;
    /// One plane for each of the optimiser's averages, as of the next.
    BIAS_MEMORY: u32 = 10;
    SIGMA_MEMORY: u32 = 12;
    VECTOR_PLANES: u32 = 14;

    // The kinds of unit beside Bernoulli's 0.
    GAUSSIAN: u32 = 1;
    CATEGORICAL: u32 = 2;

    // The forms of rows on their way in or out.
    WORDS: u32 = 0;
    BITS: u32 = 1;
    SPARSE: u32 = 2;
    VISIBLE_BITS: u32 = 3;
    HIDDEN_BITS: u32 = 4;
    FILL_BITS: u32 = 5;

    /// A workgroup of an update has this many quads of each layer.
    TILE: u32 = 8;

    SMALLEST_HALF: f32 = 1.0 / 16384.0;
    LARGEST_HALF: f32 = 65504.0;
    FIRST_DECAY: f32 = ADAM_DECAYS[0];
    SECOND_DECAY: f32 = ADAM_DECAYS[1];
    EPSILON: f32 = ADAM_EPSILON;
    LEAST_LOG_SIGMA: f32 = units::LOG_SIGMAS.0;
    MOST_LOG_SIGMA: f32 = units::LOG_SIGMAS.1;
}

/// The bytes of four numbers.
pub const QUAD: usize = 16;

/// The numbers of units.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub visible: usize,
    pub hidden: usize,
}

impl Shape {
    pub fn units(self) -> [u32; 2] {
        [self.visible as u32, self.hidden as u32]
    }

    pub fn quads(self) -> [usize; 2] {
        [self.visible.div_ceil(4), self.hidden.div_ceil(4)]
    }

    /// The quads in a plane.
    pub fn all_quads(self) -> usize {
        self.quads().iter().sum()
    }

    /// The quads in the weights.
    pub fn weight_quads(self) -> usize {
        4 * self.quads()[0] * self.quads()[1]
    }

    /// The threads that share a chain.
    pub fn lanes(self) -> usize {
        self.visible.max(self.hidden).div_ceil(4).next_power_of_two().clamp(32, 256)
    }

    pub fn chain_bytes(self) -> usize {
        QUAD * (CHAIN_PLANES as usize * self.all_quads() + self.lanes())
    }
}

/// One dispatch over chains.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ChainCall {
    pub stream: [u32; 2],
    pub units: [u32; 2],
    /// Within the page.
    pub first_chain: u32,
    /// The number of the page's first chain.
    pub page_start: u32,
    /// Whether the script has pairs of a chain and its row in the source or sink.
    pub is_listed: u32,
    pub first_sweep: u32,
    pub sweeps: u32,
    /// Whether the sums must be made anew.
    pub is_stale: u32,
    pub is_clamped: u32,
    pub form: u32,
    /// Where sparse entries start in the source, or the quad of a chain at which words start.
    pub start: u32,
    /// The words in a row of bits, or of the sink.
    pub width: u32,
    /// Where the unknown units start in the source, or 0.
    pub gaps_start: u32,
    /// WGSL makes the size a multiple of 8, and the script follows.
    pub padding: u32,
}

/// One dispatch of an update, which reads two runs of rows.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct UpdateCall {
    pub units: [u32; 2],
    pub first_rows: [u32; 2],
    pub row_counts: [u32; 2],
    /// What a row counts: positive in the batch, and negative among the chains.
    pub shares: [f32; 2],
    pub debias: [f32; 2],
    /// Whether an earlier dispatch has begun the sums.
    pub has_carry: u32,
    pub is_last_part: u32,
    /// The optimiser's averages, whose number also names it.
    pub slots: u32,
    pub momentum: f32,
    pub rate: f32,
    pub l1: f32,
    pub l2: f32,
    pub slide: f32,
    pub is_centered: u32,
    pub learns_sigma: u32,
    pub sparsity_target: f32,
    pub sparsity_cost: f32,
}
