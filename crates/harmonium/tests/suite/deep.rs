//! Stacks and the networks that are made of them.

use harmonium::{
    Cell, Checkpoint, Column, FinetuneOptions, Goal, HiddenKind, LikelihoodOptions, Model, Network,
    PredictOptions, Runtime, SampleOptions, Table, TrainOptions, Training, Validation,
};

use crate::{assert_near, clusters};

fn rows() -> Table {
    clusters(&[210, 60, 30], 20, 0.08, 1)
}

fn labels(of: impl Fn(usize) -> &'static str) -> Table {
    Table::from_columns([Column::text((0..300).map(of))]).unwrap()
}

fn class(row: usize) -> &'static str {
    ["big", "middle", "small"][usize::from(row >= 210) + usize::from(row >= 270)]
}

fn options() -> TrainOptions {
    TrainOptions::new().layers([10, 8, 4]).updates(300).gibbs_steps(2)
}

#[test]
fn a_stack_that_is_resumed_anywhere_ends_as_an_unbroken_one() {
    for options in [options(), options().top_units(HiddenKind::Gaussian).seed(5)] {
        let whole = Model::train(&rows(), &options).unwrap().to_bytes().unwrap();
        for steps in [150, 299, 300, 450, 750] {
            let mut training = Training::new(&rows(), &options).unwrap();
            (0..steps).for_each(|_| assert!(training.step().unwrap()));
            let stored =
                Checkpoint::from_bytes(&training.checkpoint().unwrap().to_bytes().unwrap())
                    .unwrap();
            let bare = TrainOptions::new().runtime(Runtime::new().threads(1));
            assert!(Training::resume(&stored, &rows(), &bare.clone().layers([10, 9, 4])).is_err());
            let mut training = Training::resume(&stored, &rows(), &bare).unwrap();
            while training.step().unwrap() {}
            assert!(training.finish().unwrap().model.to_bytes().unwrap() == whole, "{steps}");
        }
    }
}

#[test]
fn samples_follow_the_distribution_that_the_bound_is_below() {
    let data = clusters(&[200, 100], 4, 0.1, 3);
    let all =
        Table::from_values(4, &Vec::from_iter((0..64).map(|at| ((at / 4) >> (at % 4) & 1) as f32)))
            .unwrap();
    for top in [HiddenKind::Bernoulli, HiddenKind::Gaussian] {
        let model = Model::train(
            &data,
            &TrainOptions::new().layers([3, 3, 2]).top_units(top).updates(3000),
        )
        .unwrap();
        let model = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        let (samples, mut counts) = (
            model.sample(20_000, &SampleOptions::new().gibbs_steps(150)).unwrap().into_vec(),
            [0.0f64; 16],
        );
        samples.chunks(4).for_each(|row| {
            counts[row.iter().rev().fold(0, |code, &bit| 2 * code + bit as usize)] += 1.0
        });
        let bounds = (0..20).map(|seed| {
            model.log_likelihood_bound(&all, &LikelihoodOptions::new().seed(seed)).unwrap()
        });
        let bounds =
            bounds.fold([0.0; 16], |sums, it| std::array::from_fn(|at| sums[at] + it[at] / 20.0));
        let gap = (0..16)
            .map(|at| counts[at] / 2e4 * ((counts[at].max(1.0) / 2e4).ln() - bounds[at]))
            .sum::<f64>();
        assert!((-0.03..0.6).contains(&gap), "{top:?}: {gap}");
    }
}

#[test]
fn features_and_reconstructions_go_through_each_layer() {
    let model = Model::train(&rows(), &options()).unwrap();
    let layers = [1, 2, 3].map(|number| model.layer(number).unwrap());
    let features = layers.iter().fold(rows(), |rows, layer| layer.transform(&rows).unwrap());
    assert_eq!(model.transform(&rows()).unwrap().to_vec(), features.to_vec());
    let rebuilt =
        layers.iter().rev().fold(features, |rows, layer| layer.inverse_transform(&rows).unwrap());
    assert_eq!(model.reconstruct(&rows()).unwrap().to_vec(), rebuilt.to_vec());
    assert_eq!(model.first_layers(2).unwrap().transform(&rows()).unwrap().columns(), 8);
    assert!(
        model.free_energy(&rows()).unwrap_err().to_string().contains("deep belief network has no")
    );
}

#[test]
fn a_few_labels_make_a_classifier_that_survives_its_file() {
    let model = Model::train(&rows(), &options().updates(2000)).unwrap();
    let options =
        FinetuneOptions::new().labels(labels(|row| if row % 15 == 0 { class(row) } else { "" }));
    let network = model.finetune(&rows(), &options).unwrap().network;
    assert_eq!((network.goal(), network.settings().rows), (Goal::Classifier, 20));
    let network = Network::from_bytes(&network.to_bytes().unwrap()).unwrap();
    let result = network.evaluate(&rows(), Some(&labels(class))).unwrap();
    let predicted = network.predict(&rows(), &PredictOptions::new().probabilities(true)).unwrap();
    let wrong =
        (0..300).filter(|&row| predicted.cell(row, 0) != Some(Cell::Text(class(row)))).count();
    assert!(wrong < 15 && predicted.columns() == 4, "{wrong}");
    assert_near(result.errors.error_rate.unwrap(), wrong as f64 / 300.0, 1e-12);
    assert_near(result.baseline.error_rate.unwrap(), 0.3, 1e-12);
    // A class that is new is always a mistake.
    assert_eq!(
        network.evaluate(&rows(), Some(&labels(|_| "other"))).unwrap().errors.error_rate,
        Some(1.0)
    );
}

#[test]
fn class_weights_move_the_probabilities_by_their_odds() {
    let same = Table::from_values(2, &[0.0, 1.0].repeat(300)).unwrap();
    let model = Model::train(&same, &TrainOptions::new().hidden(2).updates(1)).unwrap();
    let plain =
        FinetuneOptions::new().labels(labels(class)).valid(Validation::Fraction(0.0)).dropout(0.0);
    for (options, share) in [
        (plain.clone(), 0.1),
        (plain.clone().balanced(true), 1.0 / 3.0),
        (plain.class_weight("small", 9.0), 0.5),
    ] {
        let predicted = model
            .finetune(&same, &options)
            .unwrap()
            .network
            .predict(&same, &PredictOptions::new().probabilities(true))
            .unwrap();
        assert_near(predicted.to_vec()[3], share, 0.01);
    }
}

#[test]
fn a_pretrained_rate_of_0_keeps_the_features_and_random_weights_do_not() {
    let model = Model::train(&rows(), &options()).unwrap();
    let (options, before) = (
        FinetuneOptions::new().labels(labels(class)).updates(100),
        model.transform(&rows()).unwrap().into_vec(),
    );
    let shift = |options: FinetuneOptions| {
        let after = model
            .finetune(&rows(), &options)
            .unwrap()
            .network
            .transform(&rows(), None)
            .unwrap()
            .into_vec();
        after.iter().zip(&before).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
    };
    assert!(
        shift(options.clone().pretrained_rate(0.0)) < 1e-4
            && shift(options.from_random(true)) > 0.3
    );
}

#[test]
fn early_stopping_keeps_the_best_network() {
    let noise = Table::from_values(
        1,
        &Vec::from_iter((0..300).map(|at| harmonium_kernels::Stream::new(1).normal(at))),
    )
    .unwrap();
    let data = clusters(&[300], 40, 0.5, 2);
    let model = Model::train(&data, &TrainOptions::new().hidden(60).updates(100)).unwrap();
    let tuned = model.finetune(&data, &FinetuneOptions::new().labels(noise).dropout(0.0)).unwrap();
    let curve = tuned.network.learning_curve();
    let least = curve.iter().map(|it| it.squared_error).fold(f64::INFINITY, f64::min);
    let best =
        curve.iter().rfind(|it| it.squared_error <= least * (1.0 + 0.5 / 30f64.sqrt())).unwrap();
    assert!(curve.len() < 25 && best.updates == tuned.network.settings().updates_made, "{curve:?}");
    assert_eq!(tuned.evaluation.unwrap().errors.squared_error, best.squared_error);
}

#[test]
fn an_autoencoder_improves_on_its_stack_and_decodes_its_codes() {
    let model = Model::train(&rows(), &options().top_units(HiddenKind::Gaussian)).unwrap();
    let network =
        model.finetune(&rows(), &FinetuneOptions::new().goal(Goal::Autoencoder)).unwrap().network;
    let network = Network::from_bytes(&network.to_bytes().unwrap()).unwrap();
    let error = |rebuilt: Table| {
        rebuilt
            .into_vec()
            .iter()
            .zip(rows().into_vec())
            .map(|(a, b)| f64::from(a - b).powi(2))
            .sum::<f64>()
            / 300.0
    };
    let decoded =
        error(network.inverse_transform(&network.transform(&rows(), None).unwrap()).unwrap());
    assert_near(network.evaluate(&rows(), None).unwrap().errors.squared_error, decoded, 1e-4);
    assert!(
        decoded == error(network.reconstruct(&rows()).unwrap())
            && decoded < 0.9 * error(model.reconstruct(&rows()).unwrap())
    );
}
