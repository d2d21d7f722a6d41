"""Mixed tables, real values and sequences, with the default settings."""

import gzip
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from common import DATA, PROTEINS, Floats, harmonium_json, one_hot, run_cases, timed
from scipy.stats import multivariate_normal

SCRATCH = tempfile.TemporaryDirectory()
MODEL, TRAIN, TEST, OUT = (Path(SCRATCH.name) / it for it in ("model", "a.csv", "b.csv", "c.csv"))
ADULT_COLUMNS = (
    "age,workclass,fnlwgt,education,education_num,marital_status,occupation,relationship,race,sex,"
    "capital_gain,capital_loss,hours_per_week,native_country,income"
)
Row = list[str]


def adult(part: str) -> Any:
    path, names = DATA / "adult" / f"adult.{part}.gz", ADULT_COLUMNS.split(",")
    table = pandas.read_csv(path, names=names, skipinitialspace=True, na_values="?", comment="|")
    return table.drop(columns="fnlwgt").assign(income=table.income.str.rstrip("."))


def imputation_errors(train: Any, truth: Any, hidden: Any, filled: Any) -> tuple[float, float]:
    """The mean over columns of the accuracy, and of the RMSE in standard deviations."""
    accuracies, errors = [], []
    for name in truth:
        right, guessed = truth[name][hidden[name]], filled[name][hidden[name]]
        if pandas.api.types.is_numeric_dtype(right):
            errors.append(np.sqrt(np.mean((right - guessed) ** 2)) / train[name].std())
        else:
            accuracies.append(np.mean(right == guessed))
    return float(np.mean(accuracies)), float(np.mean(errors))


def imputation() -> Iterator[Row]:
    train, test = adult("data"), adult("test")
    hidden = test.notna() & (np.random.default_rng(0).random(test.shape) < 0.2)
    train.to_csv(TRAIN, index=False)
    test.mask(hidden).to_csv(TEST, index=False)
    training = timed("train", TRAIN, "-o", MODEL)
    seconds = f"{training:.0f} s, and {timed('impute', MODEL, TEST, '-o', OUT):.0f} s to impute"
    usual = train.mode().iloc[0].to_dict() | train.mean(numeric_only=True).to_dict()
    fills = [pandas.read_csv(OUT), test.mask(hidden).fillna(usual)]
    ours, theirs = (imputation_errors(train, test, hidden, filled) for filled in fills)
    yield ["adult, accuracy", f"{ours[0]:.3f}", f"mode: {theirs[0]:.3f}", seconds]
    yield ["adult, RMSE", f"{ours[1]:.3f}", f"mean: {theirs[1]:.3f}", ""]


def wine() -> Iterator[Row]:
    table = pandas.read_csv(DATA / "wine-quality" / "winequality-red.csv", sep=";")
    table, gains, gaps, times = table.drop(columns="quality").drop_duplicates(), [], [], []
    for seed in range(5):
        order, cut = np.random.default_rng(seed).permutation(len(table)), len(table) * 4 // 5
        train, test = table.iloc[order[:cut]], table.iloc[order[cut:]]
        train.to_csv(TRAIN, index=False)
        test.to_csv(TEST, index=False)
        times.append(timed("train", TRAIN, "-o", MODEL, "--kind real"))
        result = harmonium_json("evaluate", MODEL, TEST)
        gaussian = multivariate_normal(train.mean(), train.cov(ddof=0), allow_singular=False)
        gains.append(result["log_likelihood"] - gaussian.logpdf(test).mean())
        reverse = result.get("reverse_log_likelihood", result["log_likelihood"])
        gaps.append(abs(result["log_likelihood"] - reverse))
    figures = f"{np.mean(gains):+.2f} ({min(gains):+.2f} to {max(gains):+.2f})"
    check = f"reverse AIS within {max(gaps):.2f}"
    yield ["red wine, nats over one Gaussian", figures, check, f"{max(times):.0f} s"]


def connected_correlations(sequences: Floats) -> Any:
    """`f(a, b) − f(a) f(b)` for all letters at all pairs of different sites."""
    sites = np.arange(sequences.shape[1]) // 21
    return np.cov(sequences, rowvar=False, ddof=0)[sites[:, None] < sites]


def proteins() -> Iterator[Row]:
    training, drawn = timed("train", PROTEINS, "-o", MODEL), OUT.with_suffix(".fasta")
    sampling = timed("sample", MODEL, "-n 20000 -o", drawn)
    data, samples = one_hot(gzip.decompress(PROTEINS.read_bytes())), one_hot(drawn.read_bytes())
    halves = np.array_split(np.random.default_rng(0).permutation(data), 2)
    ours, theirs = (
        np.corrcoef(*map(connected_correlations, pair))[0, 1] for pair in ([data, samples], halves)
    )
    seconds = f"{training:.0f} s, and {sampling:.0f} s to sample"
    yield ["WW domains, Pearson", f"{ours:.3f}", f"two halves of the data: {theirs:.3f}", seconds]


if __name__ == "__main__":
    run_cases(
        ["Work", "Harmonium", "Beside", "`train` takes"],
        {"imputation": imputation, "wine": wine, "proteins": proteins},
    )
