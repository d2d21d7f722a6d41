//! `--mpi`: one command on several ranks, of which the first prints and writes.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::Args;
use harmonium::Runtime;

use crate::Connect;
use crate::arguments::Running;
use crate::reporter::Reporter;

const PLACEHOLDER: &str = "{rank}";

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Ranks {
    /// Be one of the ranks that mpiexec has started
    #[arg(long)]
    mpi: bool,
}

/// A failure whose message the first rank prints.
#[derive(Debug)]
pub struct SaidByFirstRank;

impl Ranks {
    pub fn run(
        &self,
        connect: Connect<'_>,
        running: &Running,
        job: impl FnOnce(&Reporter, &Runtime) -> Result<()>,
    ) -> Result<()> {
        if !self.mpi {
            let (reporter, runtime) = running.start()?;
            return job(&reporter, &runtime);
        }
        let communicator = connect().map_err(|why| anyhow!(why))?;
        let is_first = communicator.rank() == 0;
        let (reporter, runtime) = if is_first { running.start()? } else { running.start_mute()? };
        let outcome = runtime.on_ranks(communicator, |runtime| job(&reporter, runtime));
        outcome.map_err(|error| if is_first { error } else { SaidByFirstRank.into() })
    }

    /// This rank's own file, if the path has a place for its number.
    pub fn own_file(&self, path: &Path, runtime: &Runtime) -> Option<PathBuf> {
        let pattern = path.to_str().filter(|it| self.mpi && it.contains(PLACEHOLDER))?;
        Some(pattern.replace(PLACEHOLDER, &runtime.rank().to_string()).into())
    }
}

impl fmt::Display for SaidByFirstRank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the job failed, as the first rank says")
    }
}

impl std::error::Error for SaidByFirstRank {}
