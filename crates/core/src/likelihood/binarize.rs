//! Rows of probabilities as states, which alone have a likelihood.

use harmonium_kernels::{BatchBuilder, Dataset, Row, Stream};

use crate::units::{Kind, Layout};

/// Whether each Bernoulli unit is 0 or 1 in every row.
pub fn are_states(layout: &Layout, data: &Dataset) -> bool {
    if data.values.is_binary() || !layout.has(Kind::Bernoulli) {
        return true;
    }
    let mut values = vec![0.0; data.units()];
    data.values.iter().all(|row| {
        row.write_to(&mut values);
        layout.units_of(Kind::Bernoulli).all(|unit| values[unit] == 0.0 || values[unit] == 1.0)
    })
}

/// One draw of each row's Bernoulli units, which depends on its content and `stream` alone.
pub fn binarize(layout: &Layout, data: &Dataset, stream: Stream) -> Dataset {
    let (mut states, mut values) = (BatchBuilder::new(data.units()), vec![0.0; data.units()]);
    for (index, row) in data.values.iter().enumerate() {
        let stream = data.stream_of(index, stream);
        row.write_to(&mut values);
        for unit in layout.units_of(Kind::Bernoulli) {
            values[unit] = f32::from(values[unit] > 0.0 && stream.uniform(unit) < values[unit]);
        }
        states.push(Row::Dense(&values));
    }
    Dataset { values: states.finish().into(), ..data.clone() }
}
