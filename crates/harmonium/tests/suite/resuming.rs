use harmonium::{Checkpoint, ErrorKind, Method, Model, Optimizer, Runtime, TrainOptions, Training};

use crate::clusters;

#[test]
fn a_run_broken_many_times_ends_as_an_unbroken_one() {
    let data = clusters(&[130, 70, 33], 40, 0.15, 1);
    let base = TrainOptions::new().hidden(33).updates(260).batch_size(50).learning_rate(0.2);
    let (table, mixed) = (crate::tables::birds(200, 0.2, 1.0), base.clone().learning_rate(0.01));
    let table =
        table.with_weights(&Vec::from_iter((0..200).map(|row| 0.5 + f64::from(row % 3)))).unwrap();
    let on_table = [
        mixed.clone(),
        mixed.clone().method(Method::Pt).chains(20).whitening(true),
        mixed.method(Method::Exact).hidden(5),
    ];
    for (data, options) in [
        base.clone(),
        base.clone().method(Method::Cd).momentum(0.5),
        base.clone().method(Method::Jump).optimizer(Optimizer::Adam).learning_rate(0.01),
        base.clone().method(Method::Pt).chains(20),
        base.clone().method(Method::Trajectory).chains(20),
        base.clone().method(Method::Exact).hidden(5),
    ]
    .map(|it| (&data, it))
    .into_iter()
    .chain(on_table.map(|it| (&table, it)))
    {
        let mut training = Training::new(data, &options).unwrap();
        for stop in [0, 1, 37, 50, 130, 259] {
            while training.updates() < stop {
                training.step().unwrap();
            }
            let stored =
                Checkpoint::from_bytes(&training.checkpoint().unwrap().to_bytes().unwrap())
                    .unwrap();
            let other_threads = TrainOptions::new().runtime(Runtime::new().threads(3));
            training = Training::resume(&stored, data, &other_threads).unwrap();
        }
        while training.step().unwrap() {}
        let mut unbroken = Training::new(data, &options).unwrap();
        while unbroken.step().unwrap() {}
        assert!(
            training.model().unwrap().to_bytes().unwrap()
                == unbroken.model().unwrap().to_bytes().unwrap(),
            "{options:?}"
        );
    }
}

#[test]
fn resuming_refuses_other_rows_other_options_and_plain_models() {
    let (data, options) =
        (clusters(&[50, 50], 10, 0.1, 1), TrainOptions::new().hidden(4).updates(50));
    let stored = Training::new(&data, &options).unwrap().checkpoint().unwrap();
    let refusal = |stored, data, options| Training::resume(stored, data, options).unwrap_err();
    let (other_rows, other_options) = (clusters(&[50, 50], 10, 0.1, 2), options.clone().l2(0.5));
    assert_eq!(refusal(&stored, &other_rows, &options).kind(), ErrorKind::Data);
    assert!(refusal(&stored, &data, &other_options).to_string().contains("the option l2 differs"));
    let model = Model::train(&data, &options).unwrap().into();
    assert!(refusal(&model, &data, &options).to_string().contains("is only a model"));
}
