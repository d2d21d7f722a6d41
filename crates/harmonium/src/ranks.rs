//! One job on several processes.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use harmonium_core::ranks::{Abandoned, Communicator, Team};

use crate::error::require;
use crate::{Error, ErrorKind, Result, Runtime, Table};

impl Runtime {
    /// Runs `job` on each of the processes, or ranks, that `communicator` reaches.
    ///
    /// Each rank must make the same calls with the runtime that `job` is handed. Training then takes
    /// each rank's table as its share of the rows, and gives all of them one model. Annealing and
    /// sampling spread their chains; they need the same model and rows on each rank. If `job` fails
    /// on one rank, it ends on the others with that one's message.
    pub fn on_ranks<T, E: Display + From<Error>>(
        &self,
        communicator: Box<dyn Communicator>,
        job: impl FnOnce(&Self) -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        let team = Arc::new(Team::new(communicator));
        let runtime = self.with_team(Arc::clone(&team));
        // Each rank steps its own copy of the weights, and the copies must not drift apart.
        let build = (env!("CARGO_PKG_VERSION"), runtime.instruction_set());
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            runtime.agree(
                "release and vector instructions (see HARMONIUM_SIMD)",
                format_args!("{build:?}"),
            )?;
            job(&runtime)
        }));
        let was_abandoned = team.has_left();
        let failure = match &outcome {
            Ok(result) => result.as_ref().err().map(|error| format!("{error:#}")),
            Err(_) => Some("a bug in Harmonium stopped the job".to_owned()),
        };
        match (outcome, team.leave(failure.as_deref())) {
            (Err(panic), _) if !panic.is::<Abandoned>() => resume_unwind(panic),
            (Ok(Err(error)), _) if !was_abandoned => Err(error),
            (_, Err(message)) => Err(Error::new(ErrorKind::Ranks, message).into()),
            (Ok(result), Ok(())) => result,
            (Err(panic), Ok(())) => resume_unwind(panic),
        }
    }

    /// This process's number, which is 0 unless it is one of several ranks.
    pub fn rank(&self) -> usize {
        self.team().map_or(0, |team| team.link().rank())
    }

    /// The number of ranks.
    pub fn rank_count(&self) -> usize {
        self.team().map_or(1, |team| team.link().size())
    }

    /// Whether any rank says yes, for a decision that all must take alike.
    pub fn any_rank(&self, says_yes: bool) -> bool {
        self.team().map_or(says_yes, |team| team.any(says_yes))
    }

    /// This rank's share of a table that all ranks have.
    pub fn share_of(&self, table: Table) -> Result<Table> {
        let (rows, ranks) = (table.rows(), self.rank_count());
        require(
            rows >= ranks,
            format_args!("{}: {rows} rows are too few for {ranks} ranks", table.0.name),
        )?;
        let own = || Table(table.0.select(&Vec::from_iter((self.rank()..rows).step_by(ranks))));
        Ok(if ranks > 1 { own() } else { table })
    }

    /// The first rank's figure.
    pub(crate) fn of_first_rank(&self, figure: u64) -> u64 {
        self.team().map_or(figure, |team| team.gather(&figure)[0])
    }

    /// Refuses to go on unless all ranks have the same `value`.
    pub(crate) fn agree(&self, what: &str, value: impl Display) -> Result<()> {
        let Some(team) = self.team() else { return Ok(()) };
        let all = team.gather(&crc32fast::hash(value.to_string().as_bytes()));
        all.iter().position(|hash| *hash != all[0]).map_or(Ok(()), |rank| {
            let message =
                format!("all ranks need the same {what}, and rank {rank} differs from rank 0");
            Err(Error::new(ErrorKind::Ranks, message))
        })
    }

    pub(crate) fn refuse_ranks(&self, job: &str) -> Result<()> {
        require(
            self.team().is_none(),
            format_args!("{job} runs in one process, and not on several ranks"),
        )
    }
}
