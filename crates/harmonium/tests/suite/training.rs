use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use harmonium::{
    ErrorKind, Event, LikelihoodOptions, Method, Model, Optimizer, Runtime, SampleOptions, Table,
    TrainOptions, Training, Validation,
};

use crate::patterns;

#[test]
fn awkward_shapes_train_and_stay_finite() {
    let shapes = [(13, 7, 5), (3, 65, 1), (1, 129, 33), (40, 1, 2), (1, 1, 1)];
    for ((rows, columns, hidden), method) in
        shapes.into_iter().flat_map(|it| [(it, Method::Cd), (it, Method::Pcd)])
    {
        // The first row is empty, and with it the first column is constant.
        let values: Vec<_> = (0..rows * columns)
            .map(|at| f32::from(at / columns * (at % columns) % 3 == 1))
            .collect();
        let data = Table::from_values(columns, &values).unwrap();
        let options = TrainOptions::new().hidden(hidden).batch_size(10).epochs(100).method(method);
        let model = Model::train(&data, &options).unwrap();
        assert_eq!(model.settings().unwrap().updates, 100 * rows.div_ceil(10) as u64);
        let result = model.evaluate(&data, &LikelihoodOptions::new().ais_steps(100)).unwrap();
        assert!(result.log_likelihood > result.baseline.log_likelihood - 0.1, "{rows} × {columns}");
        assert_eq!(model.sample(3, &SampleOptions::new()).unwrap().columns(), columns);
    }
}

#[test]
fn held_out_rows_are_not_trained_on() {
    let counts = |valid| {
        let training = Training::new(&patterns(), &TrainOptions::new().valid(valid)).unwrap();
        (training.settings().rows, training.settings().valid_rows)
    };
    assert_eq!(counts(None), (135, 15));
    assert_eq!(counts(Some(Validation::Fraction(0.0))), (150, 0));
    assert_eq!(counts(Some(Validation::Fraction(0.2))), (120, 30));
    assert_eq!(counts(Some(Validation::Rows(patterns()))), (150, 150));

    let with =
        |valid| Model::train(&patterns(), &TrainOptions::new().updates(25).valid(valid)).unwrap();
    let (measured, unmeasured) =
        (with(Validation::Rows(patterns())), with(Validation::Fraction(0.0)));
    assert_eq!(measured.weights(), unmeasured.weights());
    assert_eq!(measured.learning_curve().last().unwrap().updates, 25);
    assert!(unmeasured.learning_curve().is_empty() && unmeasured.known_log_z().is_none());
}

#[test]
fn an_observer_can_stop_a_run_which_can_then_go_on() {
    let is_first = AtomicBool::new(true);
    let runtime = Runtime::new().observer(move |event| match event {
        Event::Progress { done: 0.5, .. } if is_first.swap(false, Ordering::Relaxed) => {
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    });
    let options = TrainOptions::new().hidden(2).updates(10);
    let mut training = Training::new(&patterns(), &options.clone().runtime(runtime)).unwrap();
    let error = std::iter::repeat_with(|| training.step()).find_map(Result::err).unwrap();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
    assert_eq!(training.model().unwrap().settings().unwrap().updates_made, 5);
    while training.step().unwrap() {}
    assert_eq!(
        training.model().unwrap().weights(),
        Model::train(&patterns(), &options).unwrap().weights()
    );
}

#[test]
fn bad_options_are_refused_by_name() {
    let new = TrainOptions::new;
    for (options, part) in [
        (new().hidden(0), "hidden units must be from 1"),
        (new().hidden(usize::MAX), "hidden units must be from 1"),
        (new().batch_size(0), "batch size"),
        (new().chains(usize::MAX), "chains"),
        (new().gibbs_steps(0), "Gibbs steps"),
        (new().epochs(0), "epochs or updates"),
        (new().epochs(1).updates(1), "not both"),
        (new().method(Method::Cd).chains(5), "takes no number of chains"),
        (new().optimizer(Optimizer::Adam).momentum(0.9), "Adam has its own"),
        (new().time(std::time::Duration::from_secs(1)).epochs(1), "not both"),
        (new().method(Method::Exact).chains(5), "has no chains"),
        (new().momentum(1.0), "momentum"),
        (new().learning_rate(f64::NAN), "learning rate"),
        (new().learning_rate(1e300), "learning rate"),
        (new().l1(-1.0), "L1"),
        (new().l2(f64::INFINITY), "L2"),
        (new().sparsity(1.0), "sparsity target"),
        (new().sparsity_cost(1.0), "needs a sparsity target"),
        (new().range((1.0, 1.0)), "range"),
        (new().valid(Validation::Fraction(1.0)), "share of validation rows"),
        (new().valid(Validation::Fraction(0.999)), "leaves none to train on"),
    ] {
        let error = Training::new(&patterns(), &options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Options);
        assert!(error.to_string().contains(part), "{error}");
    }
}
