//! Exchanges between ranks that never hang: each starts with a roll call, at which a rank that has
//! failed says so instead.

use std::ops::Range;
use std::sync::OnceLock;
use std::{fmt, io, panic};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The bits by which a roll call tells one exchange from another.
const TAG_BITS: usize = 16;

/// How the processes of one job reach each other, such as an MPI communicator. All of them call
/// the same methods in the same order.
pub trait Communicator: Send + Sync {
    /// This process's number, from 0.
    fn rank(&self) -> usize;

    /// The number of processes.
    fn size(&self) -> usize;

    /// Replaces each value by its sum over the processes, which must be the same on all, bit for bit.
    fn sum(&self, values: &mut [f32]) -> io::Result<()>;

    /// Every process's bytes, in the order of their ranks.
    fn gather(&self, bytes: &[u8]) -> io::Result<Vec<Vec<u8>>>;

    /// The cores that fall to this process, if it shares its machine with others.
    fn threads(&self) -> Option<usize> {
        None
    }
}

/// What an exchange unwinds with once another rank has failed. [`Team::leave`] has the message.
#[derive(Debug)]
pub struct Abandoned;

/// The ranks of one job.
pub struct Team {
    link: Box<dyn Communicator>,
    ending: OnceLock<Result<(), String>>,
}

impl Team {
    /// The ranks that `link` reaches.
    pub fn new(link: Box<dyn Communicator>) -> Self {
        Self { link, ending: OnceLock::new() }
    }

    /// How they reach each other.
    pub fn link(&self) -> &dyn Communicator {
        &*self.link
    }

    /// Whether the job has ended, well or not.
    pub fn has_left(&self) -> bool {
        self.ending.get().is_some()
    }

    /// This rank's even part of so many things.
    pub fn span(&self, count: usize) -> Range<usize> {
        let (rank, size) = (self.link.rank(), self.link.size());
        rank * count / size..(rank + 1) * count / size
    }

    /// Replaces each value by its sum over the ranks.
    pub fn sum(&self, values: &mut [f32]) {
        self.meet(values.len() as u64, false);
        self.or_abandon(self.link.sum(values).map_err(lost));
    }

    /// Every rank's value, in the order of the ranks.
    pub fn gather<T: Serialize + DeserializeOwned>(&self, value: &T) -> Vec<T> {
        let name = std::any::type_name::<T>().bytes();
        self.meet(name.fold(0, |tag: u64, byte| tag.wrapping_mul(31) ^ u64::from(byte)), false);
        let exchange = || {
            let all = self.link.gather(&postcard::to_stdvec(value).map_err(lost)?).map_err(lost)?;
            all.iter().map(|bytes| postcard::from_bytes(bytes).map_err(lost)).collect()
        };
        self.or_abandon(exchange())
    }

    /// Whether any rank says yes.
    pub fn any(&self, says_yes: bool) -> bool {
        self.meet(u64::MAX, says_yes)
    }

    /// Ends this rank's part, with its failure if it had one. Gives the first failure of any rank.
    pub fn leave(&self, failure: Option<&str>) -> Result<(), String> {
        self.ending.get_or_init(|| self.roll_call(u64::MAX - 1, false, failure).map(drop)).clone()
    }

    fn meet(&self, tag: u64, vote: bool) -> bool {
        if self.has_left() {
            panic::resume_unwind(Box::new(Abandoned));
        }
        self.or_abandon(self.roll_call(tag, vote, None))
    }

    /// Unwinding spares every loop that samples or trains a check of its own.
    fn or_abandon<T>(&self, outcome: Result<T, String>) -> T {
        outcome.unwrap_or_else(|message| {
            self.ending.get_or_init(|| Err(message));
            panic::resume_unwind(Box::new(Abandoned))
        })
    }

    /// Finds out whether all ranks are sound and about to do the same, and whether any votes yes.
    fn roll_call(&self, tag: u64, vote: bool, failure: Option<&str>) -> Result<bool, String> {
        let hash = harmonium_kernels::Stream::new(tag).key();
        let mut counts: [f32; TAG_BITS + 2] = std::array::from_fn(|bit| (hash >> bit & 1) as f32);
        (counts[0], counts[1]) = (failure.is_some().into(), vote.into());
        self.link.sum(&mut counts).map_err(lost)?;
        if counts[0] > 0.0 {
            let said = failure.map(|message| format!("rank {}: {message}", self.link.rank()));
            let all = self.link.gather(said.unwrap_or_default().as_bytes()).map_err(lost)?;
            let first = all.into_iter().find(|message| !message.is_empty()).unwrap_or_default();
            return Err(String::from_utf8_lossy(&first).into_owned());
        }
        match counts[2..].iter().all(|&count| count == 0.0 || count == self.link.size() as f32) {
            true => Ok(counts[1] > 0.0),
            false => {
                Err("the ranks are out of step; give each the same job and options".to_owned())
            }
        }
    }
}

fn lost(error: impl fmt::Display) -> String {
    format!("the exchange between the ranks failed: {error}")
}

impl fmt::Debug for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {}", self.link.rank(), self.link.size())
    }
}
