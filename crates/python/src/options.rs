//! Python's keyword arguments as the library's options. A wrong one is a `ValueError` that names it.

use std::time::Duration;

use harmonium::{
    FinetuneOptions, ImputeOptions, LikelihoodOptions, ReadOptions, RecommendOptions,
    ReportOptions, SampleOptions, TrainOptions, Validation,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use crate::recommender::Ratings;
use crate::table::Table;

pub type Keywords<'py> = Bound<'py, PyDict>;

fn wrong(name: &str, what: &str, value: &Bound<'_, PyAny>) -> PyErr {
    PyValueError::new_err(format!("{name} must be {what}, not {value:?}"))
}

/// One of the library's enums, by the name that the command line uses.
pub fn word<T: DeserializeOwned>(name: &str, value: &Bound<'_, PyAny>) -> PyResult<T> {
    let text: String = value.extract().map_err(|_| wrong(name, "a string", value))?;
    T::deserialize(IntoDeserializer::<value::Error>::into_deserializer(text)).map_err(|error| {
        PyValueError::new_err(format!("{name}: {error}").replace("variant", "value"))
    })
}

struct Reader<'a, 'py>(&'a Keywords<'py>);

impl<'py> Reader<'_, 'py> {
    fn given(&self, name: &str) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(self.0.get_item(name)?.filter(|value| !value.is_none()))
    }

    fn get<T: FromPyObjectOwned<'py>>(&self, name: &str, what: &str) -> PyResult<Option<T>> {
        let read =
            |value: Bound<'py, PyAny>| value.extract().map_err(|_| wrong(name, what, &value));
        self.given(name)?.map(read).transpose()
    }

    fn count<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        self.get(name, "a whole number that is not negative")
    }

    fn number(&self, name: &str) -> PyResult<Option<f64>> {
        self.get(name, "a number")
    }

    fn time(&self, name: &str) -> PyResult<Option<Duration>> {
        let refused =
            |_| PyValueError::new_err(format!("{name} must be a number of seconds above 0"));
        self.number(name)?
            .map(|seconds| Duration::try_from_secs_f64(seconds).map_err(refused))
            .transpose()
    }

    fn word<T: DeserializeOwned>(&self, name: &str) -> PyResult<Option<T>> {
        self.given(name)?.map(|value| word(name, &value)).transpose()
    }

    fn ratings(&self, name: &str) -> PyResult<Option<harmonium::Ratings>> {
        Ok(self.given(name)?.and_then(|it| it.cast::<Ratings>().ok().map(|it| it.get().0.clone())))
    }

    fn validation(&self) -> PyResult<Option<Validation>> {
        match self
            .table("valid")?
            .map(Validation::Rows)
            .or(self.ratings("valid")?.map(Validation::Ratings))
        {
            None => Ok(self.number("valid")?.map(Validation::Fraction)),
            rows => Ok(rows),
        }
    }

    fn table(&self, name: &str) -> PyResult<Option<harmonium::Table>> {
        Ok(self.given(name)?.and_then(|it| it.cast::<Table>().ok().map(|it| it.get().0.clone())))
    }
}

pub fn training(keywords: &Keywords<'_>) -> PyResult<TrainOptions> {
    let given = Reader(keywords);
    let mut options = TrainOptions::new();
    for (name, kind) in given.get::<Keywords<'_>>("column", "a dictionary")?.iter().flatten() {
        options = options.column(&name.extract::<String>()?, word("column", &kind)?);
    }
    Ok(options
        .kind(given.word::<harmonium::DataKind>("kind")?)
        .whitening(given.get::<bool>("whitening", "True or False")?)
        .log_counts(given.get("log_counts", "True or False")?.unwrap_or(false))
        .vocabulary_size(given.count::<usize>("vocabulary_size")?)
        .per(given.word::<harmonium::Per>("per")?)
        .reweight(given.number("reweight")?)
        .sigma(given.word::<harmonium::Sigma>("sigma")?)
        .layers(match given.get::<Vec<usize>>("layers", "whole numbers that are not negative")? {
            Some(layers) => layers,
            None => Vec::from_iter(given.count::<usize>("n_components")?),
        })
        .top_units(given.word::<harmonium::HiddenKind>("top_units")?)
        .range(given.get::<[f32; 2]>("range", "two numbers")?.map(<(f32, f32)>::from))
        .valid(given.validation()?)
        .epochs(given.count::<u64>("epochs")?)
        .updates(given.count::<u64>("updates")?)
        .time(given.time("time")?)
        .method(given.word::<harmonium::Method>("method")?)
        .gibbs_steps(given.count::<usize>("gibbs_steps")?)
        .chains(given.count::<usize>("chains")?)
        .batch_size(given.count::<usize>("batch_size")?)
        .centering(given.get::<bool>("centering", "True or False")?)
        .optimizer(given.word::<harmonium::Optimizer>("optimizer")?)
        .learning_rate(given.number("learning_rate")?)
        .schedule(given.word::<harmonium::Schedule>("schedule")?)
        .momentum(given.number("momentum")?)
        .l1(given.number("l1")?)
        .l2(given.number("l2")?)
        .sparsity(given.number("sparsity")?)
        .sparsity_cost(given.number("sparsity_cost")?)
        .seed(given.count::<u64>("seed")?))
}

pub fn finetuning(keywords: &Keywords<'_>) -> PyResult<FinetuneOptions> {
    let given = Reader(keywords);
    let weights = given.get::<Vec<(String, f64)>>("class_weights", "numbers")?.unwrap_or_default();
    Ok((weights
        .iter()
        .fold(FinetuneOptions::new(), |all, (label, weight)| all.class_weight(label, *weight)))
    .balanced(given.get("balanced", "True or False")?.unwrap_or(false))
    .goal(given.word::<harmonium::Goal>("goal")?)
    .labels(given.table("labels")?)
    .valid(given.validation()?)
    .valid_labels(given.table("valid_labels")?)
    .from_random(given.get("from_random", "True or False")?.unwrap_or(false))
    .epochs(given.count::<u64>("epochs")?)
    .updates(given.count::<u64>("updates")?)
    .time(given.time("time")?)
    .batch_size(given.count::<usize>("batch_size")?)
    .learning_rate(given.number("learning_rate")?)
    .pretrained_rate(given.number("pretrained_rate")?)
    .schedule(given.word::<harmonium::Schedule>("schedule")?)
    .dropout(given.number("dropout")?)
    .input_dropout(given.number("input_dropout")?)
    .l2(given.number("l2")?)
    .seed(given.count::<u64>("seed")?))
}

pub fn likelihood(keywords: &Keywords<'_>) -> PyResult<LikelihoodOptions> {
    let given = Reader(keywords);
    Ok(LikelihoodOptions::new()
        .ais_chains(given.count::<usize>("ais_chains")?)
        .ais_steps(given.count::<usize>("ais_steps")?)
        .seed(given.count::<u64>("seed")?))
}

/// The number of samples, and how to draw them.
pub fn sampling(keywords: &Keywords<'_>) -> PyResult<(usize, SampleOptions)> {
    let given = Reader(keywords);
    let options = SampleOptions::new()
        .method(given.word::<harmonium::SampleMethod>("method")?)
        .length(given.count::<usize>("length")?)
        .start_from(given.table("start_from")?)
        .gibbs_steps(given.count::<usize>("gibbs_steps")?)
        .means(given.get("means", "True or False")?.unwrap_or(false))
        .seed(given.count::<u64>("seed")?);
    let cells = given.get::<Vec<(String, String)>>("given", "columns with their values")?;
    let options = cells.iter().flatten().fold(options, |all, (name, value)| all.given(name, value));
    Ok((given.count("n_samples")?.unwrap_or(0), options))
}

pub fn recommending(keywords: &Keywords<'_>) -> PyResult<RecommendOptions> {
    let given = Reader(keywords);
    let options = RecommendOptions::new()
        .count(given.count::<usize>("n_items")?)
        .ratings(given.ratings("ratings")?);
    let users = given.get::<Vec<String>>("users", "ids")?.unwrap_or_default();
    Ok(users.iter().fold(options, |all, user| all.user(user)))
}

pub fn reporting(keywords: &Keywords<'_>) -> PyResult<ReportOptions> {
    let given = Reader(keywords);
    let options = ReportOptions::new()
        .heading(&given.get::<String>("heading", "a string")?.unwrap_or_default())
        .seed(given.count::<u64>("seed")?)
        .labels(given.table("labels")?);
    let titles = given.get::<Vec<(String, String)>>("titles", "pairs of strings")?;
    Ok(titles.into_iter().fold(options, ReportOptions::titles))
}

pub fn guessing(keywords: &Keywords<'_>) -> PyResult<ImputeOptions> {
    let given = Reader(keywords);
    Ok(ImputeOptions::new()
        .draws(given.count::<usize>("draws")?)
        .probabilities(given.get("probabilities", "True or False")?.unwrap_or(false))
        .interval(given.number("interval")?)
        .means(given.get("means", "True or False")?.unwrap_or(false))
        .seed(given.count::<u64>("seed")?))
}

pub fn reading(keywords: &Keywords<'_>) -> PyResult<ReadOptions> {
    let read = Reader(keywords);
    let text = |name| read.get::<String>(name, "a string");
    Ok(ReadOptions::new()
        .delimiter(read.get("delimiter", "one character")?)
        .decimal(read.get("decimal", "one character")?)
        .encoding(text("encoding")?.as_deref())
        .header(read.get("header", "True or False")?)
        .skip_lines(read.count("skip_lines")?)
        .missing(read.get::<Vec<String>>("missing", "strings")?.unwrap_or_default())
        .sheet(text("sheet")?.as_deref())
        .array(text("array")?.as_deref()))
}
