//! The way up a deep belief network, and its share of the variational bound.
//!
//! With `h` drawn from an RBM's own `p(h|x)`, that layer adds `log p(x|h) − log p(h|x)` to the
//! bound. By Bayes' rule this is `F(h) − F(x)`, in which the layer's `Z` has cancelled.

use harmonium_kernels::{Batch, BitMatrix, Dataset, Pool, RowMut, Stream};

use crate::gaps::{Given, Inference};
use crate::{Interrupted, Progress, Rbm};

/// A draw of each layer's hidden units, for `copies` copies of each row in turn. Those of a row
/// depend on `stream` and its content, and on its place only if they are to be `independent`.
pub fn draw_upward(
    first: &Inference<'_>,
    above: &[&Rbm],
    data: &Dataset,
    (copies, are_independent): (usize, bool),
    stream: Stream,
    pool: &mut Pool,
    progress: Progress<'_>,
) -> Result<Vec<Batch>, Interrupted> {
    let of_row = |row: usize| {
        if are_independent { stream.child(row as u64) } else { data.stream_of(row, stream) }
    };
    let streams = Vec::from_iter((0..data.rows()).map(of_row));
    let draw = |rbm: &Rbm,
                visible: &Batch,
                copies,
                pool: &mut Pool,
                stream: &(dyn Fn(usize) -> Stream + Sync)| {
        let mut states = BitMatrix::zeros(copies * visible.rows(), rbm.shape().1);
        rbm.map_hidden_inputs(visible, pool, states.words_mut(), |row, inputs, states| {
            for (state, copy) in states.chunks_mut(inputs.len().div_ceil(64)).zip(copies * row..) {
                rbm.hidden.draw(&mut inputs.to_vec(), stream(copy), RowMut::Bits(state));
            }
        });
        states
    };
    let stream =
        |layer: u64, at: usize| streams[at / copies].child(layer).child((at % copies) as u64);
    let mut states = draw(first.rbm(), &data.values, copies, pool, &|at| stream(1, at));
    let of_gaps = |row: usize, given: &Given<'_>| {
        let completed = Batch::Dense(given.draws(copies, streams[row].child(0)));
        draw(first.rbm(), &completed, 1, &mut Pool::new(1), &|copy| stream(1, copies * row + copy))
    };
    for (row, drawn) in first.map_gaps(data, pool, progress, of_gaps)? {
        (0..copies)
            .for_each(|copy| states.row_mut(copies * row + copy).copy_from_slice(drawn.row(copy)));
    }
    let mut layers = vec![Batch::Bits(states)];
    for (rbm, layer) in above.iter().zip(2..) {
        progress(0.0)?;
        let states = draw(rbm, &layers[layers.len() - 1], 1, pool, &|at| stream(layer, at));
        layers.push(Batch::Bits(states));
    }
    Ok(layers)
}

/// What the machines above the first add to `−F` of each row, for the mean of its `states` from
/// [`draw_upward`]. Less the top machine's `log Z`, that is the bound.
pub fn layer_gains(
    machines: &[&Rbm],
    data: &Dataset,
    states: &[Batch],
    pool: &mut Pool,
) -> Vec<f64> {
    let (mut gains, copies) = (vec![0.0; data.rows()], states[0].rows() / data.rows());
    for (pair, states) in machines.windows(2).zip(states) {
        let energies = pair[0]
            .flipped()
            .free_energy(states, pool)
            .into_iter()
            .zip(pair[1].free_energy(states, pool));
        for (at, (below, above)) in energies.enumerate() {
            // A document's hidden state has that energy for each of its words.
            let times = if pair[0].visible.holds_counts() {
                data.values.row(at / copies).total()
            } else {
                1.0
            };
            gains[at / copies] += (f64::from(times) * below - above) / copies as f64;
        }
    }
    gains
}
