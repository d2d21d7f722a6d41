//! Defaults that work, error bars that cover, and warnings where they are due.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use harmonium::{
    Event, LikelihoodOptions, Method, Model, Runtime, SampleMethod, SampleOptions, Table,
    TrainOptions, Trained, Training, Validation,
};
use harmonium_kernels::Stream;

use crate::{assert_near, clusters};

fn train(data: &Table, options: &TrainOptions) -> Trained {
    let mut training = Training::new(data, options).unwrap();
    while training.step().unwrap() {}
    training.finish().unwrap()
}

#[track_caller]
fn assert_warned(warnings: &[String], part: &str) {
    assert!(warnings.iter().any(|warning| warning.contains(part)), "{warnings:?} lack {part:?}");
}

/// The modes all off and all on, with equal weights, under a visible bias that leads away from the second.
fn two_modes(units: usize) -> Model {
    Model::from_parameters(&vec![8.0; units], &vec![-4.0; units], &[-4.0 * units as f32]).unwrap()
}

#[test]
fn error_bars_cover_the_truth_as_often_as_they_claim() {
    let errors: Vec<f64> = (0..300)
        .map(|seed| {
            let (visible, hidden, spread) =
                (8 + seed % 23, 4 + seed % 9, 0.2 + 0.1 * (seed % 7) as f32);
            let random = |purpose, len| {
                Vec::from_iter(
                    (0..len).map(|at| spread * Stream::new(seed as u64).child(purpose).normal(at)),
                )
            };
            let model = Model::from_parameters(
                &random(0, visible * hidden),
                &random(1, visible),
                &random(2, hidden),
            )
            .unwrap();
            let found =
                model.log_z(&LikelihoodOptions::new().ais_steps(300).seed(seed as u64)).unwrap();
            (found.value - model.log_z(&LikelihoodOptions::new()).unwrap().value).abs()
                / found.stderr
        })
        .collect();
    for (bars, claimed) in [(1.0, 0.683f64), (2.0, 0.954)] {
        let covered = errors.iter().filter(|&&error| error <= bars).count() as f64 / 300.0;
        assert_near(covered, claimed, 4.0 * (claimed * (1.0 - claimed) / 300.0).sqrt());
    }
}

#[test]
fn a_model_that_fools_annealing_gets_the_warning() {
    let (model, rows) =
        (two_modes(40), Table::from_values(40, &[[0.0; 40], [1.0; 40]].concat()).unwrap());
    let exact = model.evaluate(&rows, &LikelihoodOptions::new()).unwrap();
    let fooled = model.evaluate(&rows, &LikelihoodOptions::new().ais_steps(200)).unwrap();
    assert!(
        fooled.log_likelihood > exact.log_likelihood + 0.5 && fooled.log_z_stderr.unwrap() < 0.1
    );
    assert!(!fooled.is_settled && fooled.reverse_log_likelihood.unwrap() < exact.log_likelihood);
    assert_warned(&fooled.warnings, "do not agree");
    assert_warned(&fooled.warnings, "between the two");
}

#[test]
fn defaults_give_separate_modes_their_shares() {
    let data = clusters(&[700, 250, 50], 200, 0.05, 1);
    let trained = train(&data, &TrainOptions::new());
    assert_eq!(
        (trained.model.settings().unwrap().method, &*trained.warnings),
        (Method::Jump, &[][..])
    );
    let model = Model::from_bytes(&trained.model.to_bytes().unwrap()).unwrap();
    let samples = model.sample(10_000, &SampleOptions::new()).unwrap().to_vec();
    for (prototype, share) in
        clusters(&[1, 1, 1], 200, 0.0, 1).to_vec().chunks(200).zip([0.7, 0.25, 0.05])
    {
        let is_near = |row: &&[f32]| row.iter().zip(prototype).filter(|(a, b)| a != b).count() < 40;
        assert_near(samples.chunks(200).filter(is_near).count() as f64 / 1e4, share, 0.03);
    }
}

#[test]
fn chains_that_do_not_mix_are_reported_in_training_and_in_sampling() {
    let options = TrainOptions::new().hidden(4).method(Method::Cd).updates(1000);
    let trained = train(&clusters(&[200, 200], 100, 0.02, 2), &options);
    assert_warned(&trained.warnings, "the chains do not mix");
    let heard = Arc::new(Mutex::new(Vec::new()));
    let for_observer = Arc::clone(&heard);
    let runtime = Runtime::new().observer(move |event| {
        if let Event::Warning(warning) = event {
            for_observer.lock().unwrap().push(warning.to_owned());
        }
        ControlFlow::Continue(())
    });
    trained
        .model
        .with_runtime(runtime)
        .sample(5, &SampleOptions::new().method(SampleMethod::Gibbs))
        .unwrap();
    assert_warned(&heard.lock().unwrap(), "did not mix");
}

#[test]
fn rows_learned_by_heart_get_a_warning_or_an_earlier_model() {
    let noise = clusters(&[60], 60, 0.5, 3);
    let options = TrainOptions::new().hidden(20).l2(0.0).valid(Validation::Fraction(0.3));
    let obeyed = train(&noise, &options.clone().updates(4000));
    assert_eq!(obeyed.model.settings().unwrap().updates_made, 4000);
    assert_warned(&obeyed.warnings, "overfitting");
    assert_warned(&obeyed.warnings, "no better than independent columns");

    let stopped = train(&noise, &options);
    let (settings, curve) = (stopped.model.settings().unwrap(), stopped.model.learning_curve());
    let best = curve.iter().max_by(|a, b| a.log_likelihood.total_cmp(&b.log_likelihood)).unwrap();
    assert!(
        settings.updates_made == best.updates && curve.last().unwrap().updates < settings.updates
    );
    assert_near(
        stopped.evaluation.unwrap().log_likelihood,
        best.log_likelihood,
        5.0 * best.log_z_stderr + 1e-4,
    );

    let unmeasured = TrainOptions::new().hidden(60).updates(10).valid(Validation::Fraction(0.0));
    assert_warned(&train(&noise, &unmeasured).warnings, "by heart");
}

#[test]
fn wild_rates_get_their_warnings_and_leave_a_usable_model() {
    let (data, options) =
        (clusters(&[200, 200], 30, 0.2, 4), TrainOptions::new().hidden(12).updates(500));
    assert_warned(
        &train(&data, &options.clone().learning_rate(200.0).l2(0.0).centering(false)).warnings,
        "dead",
    );
    let diverged = train(&data, &options.learning_rate(500.0).l2(0.1));
    assert_warned(&diverged.warnings, "lower the learning rate (500)");
    assert!(diverged.evaluation.unwrap().log_likelihood > -25.0);
}

#[test]
fn a_time_budget_becomes_a_stored_count_of_updates() {
    let options = TrainOptions::new().hidden(8).time(Duration::from_millis(300));
    let trained = train(&clusters(&[200, 200], 30, 0.2, 4), &options);
    let settings = trained.model.settings().unwrap();
    assert!(settings.early_stopping && (1..=settings.updates).contains(&settings.updates_made));
}
