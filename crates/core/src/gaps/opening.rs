//! What is left open in a layer by a row with missing cells.

use harmonium_kernels::{Dataset, Matrix, Row, vector};

use crate::units::{Block, Layer, Layout};

/// Orthonormal coordinates for the statistics that a row leaves free.
///
/// They are simply its unknown units, unless cells are mixed. The free directions are then made
/// orthonormal, and since Gaussian statistics have a variance of 1 along any axis, each new axis is
/// a Gaussian unit again.
#[derive(Debug)]
pub(crate) struct Freedom {
    units: Vec<usize>,
    /// The axes that stand in for the first of `units`.
    axes: Vec<Vec<f32>>,
    /// The log of the volume of cells' values that a unit volume of coordinates spans.
    log_volume: f64,
}

impl Freedom {
    pub fn new(layer: &Layer, unknown: &[u64], mixing: Option<&Matrix>) -> Self {
        let mut freedom = Self { units: Vec::new(), axes: Vec::new(), log_volume: 0.0 };
        Row::Bits(unknown).for_each_nonzero(|unit, _| {
            freedom.units.push(unit);
            freedom.log_volume += match mixing.filter(|mixing| unit < mixing.rows()) {
                Some(mixing) => -freedom.add_axis(layer, mixing.row(unit)).ln(),
                None => layer.log_sigma().map_or(0.0, |logs| logs[unit].into()),
            };
        });
        freedom
    }

    /// One step of Gram–Schmidt. Returns the length of what was new in the direction.
    fn add_axis(&mut self, layer: &Layer, direction: &[f32]) -> f64 {
        let mut axis = direction.to_vec();
        layer.to_statistics(&mut axis);
        for earlier in &self.axes {
            let overlap = vector::dot(earlier, &axis) as f32;
            vector::add_scaled(&mut axis, -overlap, earlier);
        }
        let length = vector::dot(&axis, &axis).sqrt().max(1e-30);
        axis.iter_mut().for_each(|entry| *entry /= length as f32);
        self.axes.push(axis);
        length
    }

    pub fn log_volume(&self) -> f64 {
        self.log_volume
    }

    /// The free coordinates of a vector of statistics.
    pub fn restrict(&self, vector: &[f32]) -> Vec<f32> {
        let along_axes =
            self.axes.iter().map(|axis| vector::dot(axis, &vector[..axis.len()]) as f32);
        along_axes.chain(self.units[self.axes.len()..].iter().map(|&unit| vector[unit])).collect()
    }

    /// The weights of the free coordinates.
    pub fn restrict_rows(&self, weights: &Matrix) -> Matrix {
        let mut rows = Matrix::zeros(self.units.len(), weights.columns());
        for (index, &unit) in self.units.iter().enumerate() {
            let Some(axis) = self.axes.get(index) else {
                rows.row_mut(index).copy_from_slice(weights.row(unit));
                continue;
            };
            for (unit, &share) in axis.iter().enumerate() {
                vector::add_scaled(rows.row_mut(index), share, weights.row(unit));
            }
        }
        rows
    }

    /// The variances of the free coordinates, if the statistics are independent with these.
    pub fn restrict_variances(&self, variances: &[f32]) -> Vec<f32> {
        let mut restricted = self.restrict(variances);
        for (variance, axis) in restricted.iter_mut().zip(&self.axes) {
            *variance = axis.iter().zip(variances).map(|(share, it)| share * share * it).sum();
        }
        restricted
    }

    /// Replaces the free coordinates of `statistics`.
    pub fn set(&self, statistics: &mut [f32], coordinates: &[f32]) {
        for (index, (&unit, &new)) in self.units.iter().zip(coordinates).enumerate() {
            let Some(axis) = self.axes.get(index) else {
                statistics[unit] = new;
                continue;
            };
            let old = vector::dot(axis, &statistics[..axis.len()]) as f32;
            vector::add_scaled(statistics, new - old, axis);
        }
    }
}

/// A layer's own energy, split between the known part of a row and the free one.
#[derive(Debug)]
pub(crate) struct Opening {
    pub freedom: Freedom,
    /// The row's statistics, with the free coordinates at 0.
    pub known: Vec<f32>,
    /// The free coordinates as a layer, in which `σ` is 1.
    pub layer: Layer,
    /// The known part's share of the log-weight.
    pub log_weight: f64,
}

impl Opening {
    /// For a row that has gaps.
    pub fn new(whole: &Layer, data: &Dataset, row: usize) -> Self {
        let unknown = data.gaps(row).expect("the row has gaps");
        let freedom = Freedom::new(whole, unknown, data.mixing.as_deref());
        let (mut known, zeros) = (vec![0.0; whole.units()], vec![0.0; freedom.units.len()]);
        data.values.row(row).write_to(&mut known);
        whole.to_statistics(&mut known);
        freedom.set(&mut known, &zeros);

        let free_cells = whole
            .layout()
            .cells()
            .filter(|(_, cell)| unknown[cell.start / 64] >> (cell.start % 64) & 1 == 1);
        let blocks = free_cells.map(|(kind, cell)| Block { kind, units: cell.len() });
        let layer = Layer::new(Layout::from_iter(blocks), freedom.restrict(whole.bias()), None);
        let mut values = known.clone();
        whole.to_values(&mut values);
        let log_weight = whole.log_weight(Row::Dense(&values))
            - layer.log_weight(Row::Dense(&zeros))
            + freedom.log_volume;
        Self { freedom, known, layer, log_weight }
    }
}
