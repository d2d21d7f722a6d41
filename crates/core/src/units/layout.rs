//! Which units a layer has, apart from their parameters.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A kind of unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// 0 or 1.
    Bernoulli,
    /// Any real number.
    Gaussian,
    /// One of a group, of which exactly one is 1.
    Categorical,
    /// How often each word is in a document, whose words are draws from one softmax. Such a block
    /// is a whole layer, and as a kind of unit it stands for a document of one word.
    Counts,
}

impl Kind {
    fn is_softmax(self) -> bool {
        matches!(self, Self::Categorical | Self::Counts)
    }
}

/// Neighbouring units of one kind. A categorical block is one group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// Their kind.
    pub kind: Kind,
    /// How many they are.
    pub units: usize,
}

/// The blocks of a layer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub(super) runs: Vec<Run>,
}

/// All neighbouring blocks of one kind, which one call of a kernel serves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub kind: Kind,
    pub span: Range<usize>,
    /// Where each categorical group ends, counted from the run's start.
    pub ends: Vec<usize>,
}

impl Run {
    /// The units of each categorical group, or else all of them.
    pub fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        let whole = self.ends.is_empty().then(|| self.span.clone());
        let groups = self.ends.iter().scan(self.span.start, |start, end| {
            Some(std::mem::replace(start, self.span.start + end)..*start)
        });
        groups.chain(whole)
    }
}

impl FromIterator<Block> for Layout {
    fn from_iter<I: IntoIterator<Item = Block>>(blocks: I) -> Self {
        let (mut runs, mut end) = (Vec::<Run>::new(), 0);
        for Block { kind, units } in blocks.into_iter().filter(|block| block.units > 0) {
            if runs.last().is_none_or(|run| run.kind != kind) {
                runs.push(Run { kind, span: end..end, ends: Vec::new() });
            }
            let run = runs.last_mut().expect("there is one by now");
            end += units;
            run.span.end = end;
            run.ends.extend(kind.is_softmax().then(|| run.span.len()));
        }
        Self { runs }
    }
}

impl Layout {
    /// One block.
    pub fn of(kind: Kind, units: usize) -> Self {
        Self::from_iter([Block { kind, units }])
    }

    /// The number of units.
    pub fn units(&self) -> usize {
        self.runs.last().map_or(0, |run| run.span.end)
    }

    /// The kind and the units of each block, in order.
    pub fn spans(&self) -> impl Iterator<Item = (Kind, Range<usize>)> {
        self.runs.iter().flat_map(|run| run.groups().map(|span| (run.kind, span)))
    }

    /// The blocks, in order.
    pub fn blocks(&self) -> Vec<Block> {
        self.spans().map(|(kind, span)| Block { kind, units: span.len() }).collect()
    }

    /// The parts that are independent given the other layer: categorical groups and single units.
    pub fn cells(&self) -> impl Iterator<Item = (Kind, Range<usize>)> {
        self.spans().flat_map(|(kind, span)| {
            let size = if kind.is_softmax() { span.len() } else { 1 };
            span.step_by(size).map(move |start| (kind, start..start + size))
        })
    }

    /// The units of one kind.
    pub fn units_of(&self, kind: Kind) -> impl Iterator<Item = usize> {
        self.runs.iter().filter(move |run| run.kind == kind).flat_map(|run| run.span.clone())
    }

    /// Whether some units are of this kind.
    pub fn has(&self, kind: Kind) -> bool {
        self.runs.iter().any(|run| run.kind == kind)
    }

    /// Whether all units are of this kind.
    pub fn is_all(&self, kind: Kind) -> bool {
        self.runs.iter().all(|run| run.kind == kind)
    }
}
