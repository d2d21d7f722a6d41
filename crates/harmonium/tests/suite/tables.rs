//! Tables of numbers, words and gaps, through every job.

use std::sync::LazyLock;

use harmonium::{
    Cell, Column, ColumnKind, DataKind, ImputeOptions, LikelihoodOptions, Model, SampleOptions,
    ScoreOptions, Sigma, Table, TrainOptions,
};
use harmonium_kernels::Stream;

use crate::assert_near;

const SPECIES: [&str; 3] = ["auk", "gull", "tern"];
const NAMES: [&str; 6] = ["id", "species", "wing", "eggs", "sex", "beak"];

/// Each species has a wing of its own length, of which the beak is half. A male's is longer, and
/// most birds have no eggs. `unit` scales the wings.
pub fn birds(rows: usize, missing: f32, unit: f64) -> Table {
    let draw = |purpose: u64| Stream::new(5).child(purpose);
    let (species, is_male) = (|row| row % 3, |row| draw(0).uniform(row) < 0.5);
    let wing = |row| {
        20.0 + 3.0 * species(row) as f64 + f64::from(is_male(row)) + f64::from(draw(1).normal(row))
    };
    let beak = |row| 0.5 * wing(row) + 0.5 * f64::from(draw(2).normal(row));
    let eggs = |row| {
        if draw(3).uniform(row) < 0.7 { 0.0 } else { f64::from(30.0 * draw(4).uniform(row)).ceil() }
    };
    let is_known = |column: u64, row| draw(10 + column).uniform(row) >= missing;
    let numbers = |column, value: &dyn Fn(usize) -> f64| {
        Column::numbers(Vec::from_iter(
            (0..rows).map(|row| if is_known(column, row) { value(row) } else { f64::NAN }),
        ))
    };
    let columns = [
        Column::text((0..rows).map(|row| format!("bird-{row}"))),
        Column::categories((0..rows).map(|row| is_known(1, row).then(|| SPECIES[species(row)]))),
        numbers(2, &|row| unit * wing(row)),
        numbers(3, &eggs),
        Column::categories(
            (0..rows).map(|row| is_known(4, row).then(|| ["f", "m"][usize::from(is_male(row))])),
        ),
        numbers(5, &beak),
    ];
    Table::from_columns(columns).unwrap().with_column_names(NAMES).unwrap()
}

fn options() -> TrainOptions {
    TrainOptions::new().hidden(10).updates(3000).learning_rate(0.01)
}

/// A model of rows of which a fifth of the cells are missing.
pub fn model() -> &'static Model {
    static MODEL: LazyLock<Model> =
        LazyLock::new(|| Model::train(&birds(1500, 0.2, 1.0), &options()).unwrap());
    &MODEL
}

fn rows(lines: impl IntoIterator<Item = String>) -> Table {
    let text = format!("species,wing,eggs,sex,beak\n{}\n", Vec::from_iter(lines).join("\n"));
    Table::from_reader(text.as_bytes(), "rows").unwrap()
}

fn numbers(table: &Table, name: &str) -> Vec<f64> {
    let column = table.column_names().unwrap().iter().position(|it| it == name).unwrap();
    let number = |row| {
        if let Some(Cell::Number(number)) = table.cell(row, column) { number } else { f64::NAN }
    };
    (0..table.rows()).map(number).collect()
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}

fn likelihoods(model: &Model, rows: &Table) -> Vec<f64> {
    model.log_likelihood(rows, &LikelihoodOptions::new()).unwrap()
}

/// Wings from 5 to 45 in steps of a tenth.
fn wings() -> impl Iterator<Item = f64> + Clone {
    (50..450).map(|tenths| f64::from(tenths) / 10.0)
}

#[test]
fn columns_are_recognised() {
    use ColumnKind::*;
    let columns = model().columns();
    assert_eq!(
        Vec::from_iter(columns.iter().map(|it| it.kind)),
        [Ignore, Categorical, Real, Binned, Binary, Real]
    );
    assert_eq!(
        (model().kind(), &columns[1].categories),
        (DataKind::Table, &SPECIES.map(String::from).to_vec())
    );
    assert!(model().visible_log_sigma().unwrap()[..2].iter().all(|&log| log < -0.5));
    let fixed =
        Model::train(&birds(100, 0.0, 1.0), &options().updates(50).sigma(Sigma::Fixed)).unwrap();
    assert!(fixed.visible_log_sigma().unwrap().iter().all(|&log| log == 0.0));
}

#[test]
fn a_gap_has_the_likelihood_and_the_guess_of_all_that_could_fill_it() {
    let whitened = Model::train(&birds(500, 0.1, 1.0), &options().whitening(true)).unwrap();
    for model in [model(), &whitened] {
        let densities =
            likelihoods(model, &rows(wings().map(|wing| format!("gull,{wing},0,m,12"))));
        let (gap, total) =
            (rows(["gull,,0,m,12".to_owned()]), densities.iter().map(|it| it.exp()).sum::<f64>());
        assert_near(likelihoods(model, &gap)[0], (0.1 * total).ln(), 1e-3);
        let filled = model.impute(&gap, &ImputeOptions::new().interval(0.8)).unwrap();
        let [guess, low, high] =
            ["wing", "wing_low", "wing_high"].map(|name| numbers(&filled, name)[0]);
        let expect = |of: &dyn Fn(f64) -> f64| {
            wings().zip(&densities).map(|(wing, log)| of(wing) * log.exp() / total).sum::<f64>()
        };
        assert_near(guess, expect(&|wing| wing), 1e-3);
        assert_near(expect(&|wing| f64::from((low..high).contains(&wing))), 0.8, 0.08);

        let each =
            likelihoods(model, &rows(SPECIES.map(|species| format!("{species},24.5,0,m,12"))));
        let predicted = model
            .predict(
                &rows(["auk,24.5,0,m,12".to_owned()]),
                "species",
                &ImputeOptions::new().probabilities(true),
            )
            .unwrap();
        assert_eq!(predicted.cell(0, 0), Some(Cell::Text("gull")));
        for (species, log) in SPECIES.iter().zip(&each) {
            assert_near(
                numbers(&predicted, &format!("species={species}"))[0],
                log.exp() / each.iter().map(|it| it.exp()).sum::<f64>(),
                1e-4,
            );
        }
        // One column's density adds up to 1, whatever was done to the others.
        let alone = likelihoods(model, &rows(wings().map(|wing| format!(",{wing},,,"))));
        assert_near(alone.iter().map(|it| 0.1 * it.exp()).sum::<f64>(), 1.0, 1e-3);
    }
}

#[test]
fn the_unit_of_a_column_changes_only_the_likelihood() {
    for options in [
        options().updates(300),
        options().updates(300).column("wing", ColumnKind::Binned),
        options().updates(300).whitening(true),
    ] {
        let [small, large] =
            [1.0, 25.4].map(|unit| Model::train(&birds(300, 0.1, unit), &options).unwrap());
        assert_eq!(small.weights(), large.weights());
        let [ours, theirs] = [(small, 1.0), (large, 25.4)]
            .map(|(model, unit)| likelihoods(&model, &birds(400, 0.0, unit)));
        ours.into_iter()
            .zip(theirs)
            .for_each(|(ours, theirs)| assert_near(ours - theirs, 25.4f64.ln(), 1e-6));
    }
}

#[test]
fn imputing_keeps_what_is_known_and_a_guess_ignores_the_other_rows() {
    let (gaps, truth) = (birds(600, 0.3, 1.0), birds(600, 0.0, 1.0));
    let filled = model().impute(&gaps, &ImputeOptions::new()).unwrap();
    let places = || (0..600).flat_map(|row| (0..6).map(move |column| (row, column)));
    assert!(places().all(|(row, at)| filled.cell(row, at) != Some(Cell::Missing)));
    assert!(places().all(|(row, at)| {
        [filled.cell(row, at), Some(Cell::Missing)].contains(&gaps.cell(row, at))
    }));
    let errors = numbers(&filled, "wing")
        .into_iter()
        .zip(numbers(&truth, "wing"))
        .map(|(a, b)| (a - b).powi(2));
    assert!(mean(errors.filter(|&it| it > 0.0)).sqrt() < 1.4, "the column's spread is 2.7");
    let fewer = model().impute(&birds(50, 0.3, 1.0), &ImputeOptions::new()).unwrap();
    assert_eq!(numbers(&fewer, "beak"), numbers(&filled, "beak")[..50]);

    let drawn = model()
        .impute(&rows(vec!["tern,,,f,".to_owned(); 2]), &ImputeOptions::new().draws(300))
        .unwrap();
    assert_eq!((drawn.rows(), numbers(&drawn, "draw")[599]), (600, 300.0));
    assert_ne!(numbers(&drawn, "wing")[0], numbers(&drawn, "wing")[1]);
    assert_near(mean(numbers(&drawn, "wing")), 26.0, 0.5);
}

#[test]
fn samples_are_in_the_tables_own_terms_and_obey_what_is_given() {
    let samples = model().sample(2000, &SampleOptions::new()).unwrap();
    assert_eq!(samples.column_names().unwrap(), &NAMES[1..]);
    let eggs = numbers(&samples, "eggs");
    assert!(eggs.iter().all(|eggs| eggs.fract() == 0.0 && (0.0..=30.0).contains(eggs)));
    assert_near(mean(eggs.iter().map(|&it| f64::from(it == 0.0))), 0.7, 0.06);
    assert_near(mean(numbers(&samples, "wing")), 23.5, 0.4);

    let given = model()
        .sample(2000, &SampleOptions::new().given("species", "tern").given("eggs", 17))
        .unwrap();
    assert!((0..2000).all(|row| given.cell(row, 0) == Some(Cell::Text("tern"))
        && given.cell(row, 2) == Some(Cell::Number(17.0))));
    let expected = model().impute(&rows(["tern,,17,,".to_owned()]), &ImputeOptions::new()).unwrap();
    assert_near(
        mean(numbers(&given, "wing")),
        numbers(&expected, "wing")[0],
        5.0 * 1.5 / 2000f64.sqrt(),
    );
    for (column, value, part) in [
        ("species", "owl", "\"auk\", \"gull\""),
        ("id", "1", "(ids)"),
        ("wing", "long", "not a number"),
        ("tail", "1", "no column"),
    ] {
        let message =
            model().sample(1, &SampleOptions::new().given(column, value)).unwrap_err().to_string();
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn an_odd_row_scores_low_and_its_odd_cell_is_named() {
    let lines = [
        "gull,23,0,f,11.5",
        "gull,23,0,f,115",
        "auk,27,0,,13.5",
        "gull,23,900,f,11.5",
        "gull,1e30,0,f,11.5",
    ];
    let scores = model().score(&rows(lines.map(String::from)), &ScoreOptions::new()).unwrap();
    let likelihoods = numbers(&scores, "log_likelihood");
    for (row, name) in (1..).zip(["beak", "species", "eggs", "wing"]) {
        assert!(likelihoods[row].is_finite() && likelihoods[row] < likelihoods[0] - 3.0);
        assert_eq!(scores.cell(row, 2), Some(Cell::Text(name)));
    }
}

#[test]
fn weights_set_the_shares_and_whole_ones_are_counts() {
    let table = |labels: &[&str]| {
        Table::from_columns([Column::text(labels), Column::text(labels)]).unwrap()
    };
    let options = options().updates(1000).valid(harmonium::Validation::Fraction(0.0));
    let weighted =
        table(&["a", "b", "c"].repeat(40)).with_weights(&[0.1, 0.3, 0.6].repeat(40)).unwrap();
    let model = Model::train(&weighted, &options).unwrap();
    let marginals =
        Table::from_columns([Column::text(["a", "b", "c"]), Column::text([""; 3])]).unwrap();
    likelihoods(&model, &marginals)
        .into_iter()
        .zip([0.1, 0.3, 0.6])
        .for_each(|(log, share)| assert_near(log.exp(), share, 0.02));
    let mean = model
        .evaluate(&marginals.with_weights(&[0.0, 0.5, 1.5]).unwrap(), &LikelihoodOptions::new())
        .unwrap();
    assert_near(mean.log_likelihood, 0.25 * 0.3f64.ln() + 0.75 * 0.6f64.ln(), 0.04);

    let counted = table(&["c", "a", "z", "b"]).with_weights(&[3.0, 1.0, 0.0, 2.0]).unwrap();
    let [counted, repeated] = [counted, table(&["a", "b", "c", "b", "c", "c"])]
        .map(|it| Model::train(&it, &options).unwrap());
    assert_eq!(counted.weights(), repeated.weights());
    assert!(
        table(&["a"])
            .with_weights(&[-1.0])
            .unwrap_err()
            .to_string()
            .contains("row 1, column 1: \"-1\" is not a weight")
    );
}

#[test]
fn awkward_tables_train_and_stay_finite() {
    let nearly_constant =
        format!("x,y\n{}2.5,3.25\n", "1000.5,2.25\n1000.5,7.5\n1000.5,\n".repeat(30));
    for (text, kind) in [
        ("100,100\n200,200\n", DataKind::Real),
        ("3.5,a\n", DataKind::Table),
        (&nearly_constant, DataKind::Real),
    ] {
        let data = Table::from_reader(text.as_bytes(), "f").unwrap();
        let model = Model::train(&data, &TrainOptions::new().kind(kind).updates(2000)).unwrap();
        assert!(likelihoods(&model, &data).iter().all(|it| it.is_finite()));
        let features = model.transform(&data).unwrap().to_vec();
        let (first, last) =
            (&features[..model.hidden_units()], &features[features.len() - model.hidden_units()..]);
        assert!(
            data.rows() != 2 || first.iter().zip(last).any(|(a, b)| (a - b).abs() > 0.5),
            "{text}"
        );
    }
}
