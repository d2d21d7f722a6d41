//! Runs of sweeps, cut into dispatches. Where they are cut changes no result.

use std::ops::Range;

use harmonium_core::Fault;

use crate::layout::ChainCall;
use crate::net::Net;
use crate::pages::{Job, Page};

impl Page {
    /// Runs `job` for these sweeps and, if there are places, through those of the path.
    pub fn sweep(
        &self,
        net: &Net,
        mut job: Job<'_>,
        mut sweeps: Range<usize>,
        places: &[f64],
    ) -> Result<(), Fault> {
        while !sweeps.is_empty() {
            let affordable = net.recorder().budget() / net.sweep_work(self.chains.len());
            let count = affordable.clamp(1, net.most_sweeps).min(sweeps.len());
            let passed = places.get(sweeps.start..=sweeps.start + count).unwrap_or_default();
            let shares = &Vec::from_iter(passed.iter().map(|&place| net.shares(place)));
            let call =
                ChainCall { first_sweep: sweeps.start as u32, sweeps: count as u32, ..job.call };
            self.run(net, &Job { call, shares, ..job })?;
            job.call.is_stale = 0;
            sweeps.start += count;
        }
        Ok(())
    }
}
