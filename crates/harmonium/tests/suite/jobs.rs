use harmonium::{
    ErrorKind, LikelihoodOptions, LogZMethod, Model, SampleOptions, ScoreOptions, Table,
};

use crate::{assert_near, patterns, trained};

/// Two visible units and one hidden, with `exp(W) = (2, 3)`, `exp(b) = (1, 2)` and `exp(c) = ½`.
/// The states 00, 10, 01 and 11 then weigh 1.5, 2, 5 and 8, and `Z` is 16.5.
fn by_hand() -> (Model, Table) {
    let model = Model::from_parameters(&[2f32.ln(), 3f32.ln()], &[0.0, 2f32.ln()], &[0.5f32.ln()]);
    (model.unwrap(), Table::from_values(2, &[0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 1.0]).unwrap())
}

const WEIGHTS: [f64; 4] = [1.5, 2.0, 5.0, 8.0];
const HIDDEN_MEANS: [f64; 4] = [1.0 / 3.0, 0.5, 0.6, 0.75];

#[test]
fn quantities_match_a_model_worked_by_hand() {
    let ((model, states), options) = (by_hand(), LikelihoodOptions::new());
    let log_z = model.log_z(&options).unwrap();
    assert_eq!((log_z.method, log_z.stderr), (LogZMethod::Exact, 0.0));
    assert_near(log_z.value, 16.5f64.ln(), 1e-6);
    let on = Table::from_values(1, &[1.0; 4]).unwrap();
    for (row, (weight, mean)) in WEIGHTS.into_iter().zip(HIDDEN_MEANS).enumerate() {
        let entropy = -mean * mean.ln() - (1.0 - mean) * (1.0 - mean).ln();
        let pseudo =
            [1, 2].map(|bit| (weight / (weight + WEIGHTS[row ^ bit])).ln()).iter().sum::<f64>();
        assert_near(model.free_energy(&states).unwrap()[row], -weight.ln(), 1e-6);
        assert_near(
            model.log_likelihood(&states, &options).unwrap()[row],
            (weight / 16.5).ln(),
            1e-6,
        );
        assert_near(model.pseudo_log_likelihood(&states, &options).unwrap()[row], pseudo, 1e-6);
        assert_near(model.transform(&states).unwrap().to_vec()[row], mean, 1e-6);
        assert_near(model.energy(&states, &on).unwrap()[row], -(weight * mean).ln(), 1e-6);
        assert_near(model.entropy(&states).unwrap()[row], entropy, 1e-6);
        assert_near(model.expected_energy(&states).unwrap()[row], entropy - weight.ln(), 1e-6);
        assert_near(model.expert_shares(&states).unwrap().to_vec()[row], -(1.0 - mean).ln(), 1e-6);
    }
    let visible = model.inverse_transform(&on).unwrap().to_vec();
    assert_near(visible[0], 2.0 / 3.0, 1e-6);
    assert_near(visible[1], 6.0 / 7.0, 1e-6);
    let rebuilt = model.inverse_transform(&model.transform(&states).unwrap()).unwrap();
    assert_eq!(model.reconstruct(&states).unwrap().to_vec(), rebuilt.to_vec());
}

#[test]
fn a_scores_parts_add_up() {
    let (model, states) = by_hand();
    let scores = model.score(&states, &ScoreOptions::new().parts(true).experts(true)).unwrap();
    let names = "log_likelihood free_energy expected_energy entropy pseudo_log_likelihood visible_term expert0";
    assert_eq!(scores.column_names().unwrap().join(" "), names);
    for (row, weight) in scores.to_vec().chunks(7).zip(WEIGHTS) {
        assert_near(row[0], (weight / 16.5).ln(), 1e-6);
        assert_near(row[1], row[2] - row[3], 1e-6);
        assert_near(-row[1], row[5] + row[6], 1e-6);
    }
}

#[test]
fn draws_have_the_right_shares() {
    let ((model, _), count) = (by_hand(), 20_000);
    let tolerance = 5.0 * 0.5 / (count as f64).sqrt();
    let first_mean =
        |table: Table| table.to_vec().iter().step_by(table.columns()).sum::<f32>() / count as f32;
    let ones = |columns| Table::from_values(columns, &vec![1.0; count * columns]).unwrap();
    assert_near(first_mean(model.sample_hidden(&ones(2), 1).unwrap()), 0.75, tolerance);
    assert_near(first_mean(model.sample_visible(&ones(1), 1).unwrap()), 2.0 / 3.0, tolerance);
    let one_sweep = 0.75 * 2.0 / 3.0 + 0.25 * 0.5;
    assert_near(first_mean(model.gibbs(&ones(2), 1, 1).unwrap()), one_sweep, tolerance);
    for means in [false, true] {
        let options = SampleOptions::new().gibbs_steps(1).start_from(ones(2)).means(means);
        assert_near(first_mean(model.sample(count, &options).unwrap()), one_sweep, tolerance);
    }
    let free = model.sample(count, &SampleOptions::new().gibbs_steps(5)).unwrap();
    assert_near(first_mean(free), 10.0 / 16.5, tolerance);
}

#[test]
fn evaluation_has_the_baseline_of_the_training_rows() {
    let options =
        harmonium::TrainOptions::new().hidden(3).valid(harmonium::Validation::Fraction(0.0));
    let model = Model::train(&patterns(), &options).unwrap();
    let rare = Table::from_values(4, &[0.0, 0.0, 1.0, 1.0]).unwrap();
    let result = model.evaluate(&rare, &LikelihoodOptions::new()).unwrap();
    assert_near(result.baseline.log_likelihood, 4.0 * (50.5f64 / 151.0).ln(), 1e-5);
    assert!(
        result.log_likelihood > result.baseline.log_likelihood + 2.0 && result.warnings.is_empty()
    );
    let unseen = Table::from_values(4, &[1.0, 0.0, 1.0, 0.0]).unwrap();
    let result = model.evaluate(&unseen, &LikelihoodOptions::new()).unwrap();
    assert!(result.warnings[0].contains("no better than independent columns"));
}

#[test]
fn grey_rows_are_binarised_for_likelihoods_alone() {
    let ((model, _), options) = (by_hand(), LikelihoodOptions::new());
    let grey = Table::from_values(2, &[0.5, 1.0]).unwrap();
    let result = model.evaluate(&grey, &options).unwrap();
    assert!(result.warnings[0].contains("seeded draw"));
    assert!(
        WEIGHTS[2..]
            .iter()
            .any(|weight| (result.log_likelihood - (weight / 16.5).ln()).abs() < 1e-6)
    );
    assert_near(
        model.free_energy(&grey).unwrap()[0],
        -(2.0 * (1.0 + 1.5 * 2f64.sqrt())).ln(),
        1e-6,
    );
}

#[test]
fn annealing_is_used_when_asked_for_and_does_not_replace_the_stored_value() {
    let model = trained();
    let exact = model.known_log_z().unwrap();
    let annealed = model.log_z(&LikelihoodOptions::new().ais_steps(500)).unwrap();
    assert_eq!(annealed.method, LogZMethod::Ais);
    assert_near(annealed.value, exact.value, 5.0 * annealed.stderr);
    assert_eq!(model.log_z(&LikelihoodOptions::new().seed(4)).unwrap(), exact);
}

#[test]
fn misfits_are_errors() {
    let (model, states) = by_hand();
    let kind = |error: Option<harmonium::Error>| error.unwrap().kind();
    assert_eq!(kind(model.transform(&patterns()).err()), ErrorKind::Data);
    assert_eq!(kind(model.inverse_transform(&states).err()), ErrorKind::Data);
    assert_eq!(
        kind(model.energy(&states, &Table::from_values(1, &[1.0]).unwrap()).err()),
        ErrorKind::Data
    );
    assert_eq!(kind(Table::from_values(3, &[0.0; 4]).err()), ErrorKind::Data);
    assert_eq!(kind(Table::from_values(0, &[]).err()), ErrorKind::Data);
    assert_eq!(kind(Table::from_values(1, &[f32::INFINITY]).err()), ErrorKind::Data);
    assert_eq!(kind(states.clone().with_column_names(["a"]).err()), ErrorKind::Data);
    assert_eq!(kind(states.clone().with_image_shape(usize::MAX, 2).err()), ErrorKind::Data);
    assert_eq!(
        kind(Model::from_parameters(&[0.0; 3], &[0.0; 2], &[0.0; 2]).err()),
        ErrorKind::Model
    );
    assert_eq!(kind(Model::from_parameters(&[f32::NAN], &[0.0], &[0.0]).err()), ErrorKind::Model);
    assert_eq!(kind(model.sample(usize::MAX, &SampleOptions::new()).err()), ErrorKind::Options);
    assert_eq!(kind(model.gibbs(&states, 0, 0).err()), ErrorKind::Options);
    assert_eq!(
        kind(model.log_z(&LikelihoodOptions::new().ais_chains(1)).err()),
        ErrorKind::Options
    );
}
