//! States on their way between the host and pages.

use bytemuck::Pod;
use harmonium_core::Fault;
use harmonium_kernels::{BitMatrix, Matrix};

use crate::layout::{
    CHAIN_PLANES, ChainCall, HIDDEN_BITS, MEANS, TALLY_BITS, VALUES, VISIBLE_BITS, WORDS,
};
use crate::net::Net;
use crate::pages::{Job, Pages};

/// The words of 32 bits in a row of a [`BitMatrix`].
pub fn words_for(bits: usize) -> usize {
    2 * bits.div_ceil(64)
}

impl Pages {
    /// Becomes chains with these hidden states.
    pub fn start_at_hidden(&mut self, net: &Net, states: &BitMatrix) -> Result<(), Fault> {
        self.resize(net, states.rows())?;
        let (words, width): (&[u32], _) =
            (bytemuck::cast_slice(states.words()), words_for(states.columns()));
        self.0.iter().try_for_each(|page| {
            let own = &words[width * page.chains.start..width * page.chains.end];
            let source = Some(&net.device.upload("the chains", bytemuck::cast_slice(own))?);
            let call = ChainCall { width: width as u32, ..ChainCall::default() };
            page.run(net, &Job { entry: "start_at_hidden", call, source, ..Job::default() })
        })
    }

    /// So many words for each chain, in this form.
    fn read<T: Pod>(
        &self,
        net: &Net,
        form: u32,
        first_quad: usize,
        width: usize,
    ) -> Result<Vec<T>, Fault> {
        let call = ChainCall {
            form,
            start: first_quad as u32,
            width: width as u32,
            ..ChainCall::default()
        };
        let mut all = Vec::new();
        for page in &self.0 {
            let bytes = 4 * width * page.chains.len();
            let sink = net.device.buffer("a result", bytes)?;
            page.run(net, &Job { entry: "give", call, sink: Some(&sink), ..Job::default() })?;
            all.append(&mut net.recorder().read(&sink, bytes / size_of::<T>())?);
        }
        Ok(all)
    }

    fn bits(&self, net: &Net, form: u32, units: usize) -> Result<BitMatrix, Fault> {
        let mut bits = BitMatrix::zeros(self.count(), units);
        bits.words_mut().copy_from_slice(&self.read(net, form, 0, words_for(units))?);
        Ok(bits)
    }

    pub fn visible_bits(&self, net: &Net) -> Result<BitMatrix, Fault> {
        self.bits(net, VISIBLE_BITS, net.shape.visible)
    }

    pub fn hidden_bits(&self, net: &Net) -> Result<BitMatrix, Fault> {
        self.bits(net, HIDDEN_BITS, net.shape.hidden)
    }

    pub fn visible_statistics(&self, net: &Net) -> Result<Matrix, Fault> {
        let (first, units) = (VALUES as usize * net.shape.all_quads(), net.shape.visible);
        Ok(Matrix::new(self.count(), units, self.read(net, WORDS, first, units)?))
    }

    /// Row after row.
    pub fn hidden_means(&self, net: &Net) -> Result<Vec<f32>, Fault> {
        let first = MEANS as usize * net.shape.all_quads() + net.shape.quads()[0];
        self.read(net, WORDS, first, net.shape.hidden)
    }

    pub fn log_weights(&self, net: &Net) -> Result<Vec<f64>, Fault> {
        let (first, lanes) = (CHAIN_PLANES as usize * net.shape.all_quads(), net.shape.lanes());
        let tallies: Vec<[i32; 4]> = self.read(net, WORDS, first, 4 * lanes)?;
        let nats = |tally: &[i32; 4]| {
            f64::from(tally[0]) + f64::from(tally[1]) / f64::from(1 << TALLY_BITS)
        };
        Ok(tallies.chunks(lanes).map(|chain| chain.iter().map(nats).sum()).collect())
    }
}
