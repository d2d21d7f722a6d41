"""Documents and ratings, beside their baselines."""

import gzip
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import DATA, NEWS, harmonium, harmonium_json, peak_megabytes, run_cases, timed

SCRATCH = tempfile.TemporaryDirectory()
MODEL, TRAIN, TEST = (Path(SCRATCH.name) / name for name in ("model", "a.csv", "b.csv"))
Row = list[str]


def posts(model: Path, part: str) -> tuple[Any, Any]:
    """The features and the labels of the posts that are not empty."""
    path, features = NEWS / f"{part}.svm.gz", model.with_suffix(".npy")
    lines = [line.split() for line in gzip.decompress(path.read_bytes()).splitlines()]
    harmonium("transform", model, path, "-o", features)
    has_words = np.array([len(line) > 1 for line in lines])
    return np.load(features)[has_words], np.array([int(line[0]) for line in lines])[has_words]


def precision(train: tuple[Any, Any], test: tuple[Any, Any]) -> float:
    """The share of a post's ten nearest training posts that have its label."""
    known, asked = (features - train[0].mean(axis=0) for features, _ in (train, test))
    similarities = asked @ (known / np.linalg.norm(known, axis=1, keepdims=True)).T
    nearest = np.argpartition(-similarities, 10, axis=1)[:, :10]
    return float(np.mean(train[1][nearest] == test[1][:, None]))


def news() -> Iterator[Row]:
    for hidden in (50, 64, 128):
        seconds = timed(
            "train", NEWS / "train.svm.gz", "-o", MODEL, "--log-counts --hidden", hidden
        )
        result = harmonium_json("evaluate", MODEL, NEWS / "test.svm.gz")
        ours = "{perplexity:.0f} ± {perplexity_stderr:.0f} ({reverse_perplexity:.0f})"
        unigram = f"unigram: {result['baseline']['perplexity']:.0f}"
        work = f"20news, {hidden} hidden"
        yield [f"{work}, perplexity", ours.format(**result), unigram, f"{seconds:.0f} s"]
        found = precision(posts(MODEL, "train"), posts(MODEL, "test"))
        yield [f"{work}, precision at 10", f"{found:.3f}", "", ""]


def ratings(name: str, train: Path, test: Path) -> Iterator[Row]:
    seconds = f"{timed('train', train, '-o', MODEL, '--kind ratings'):.0f} s"
    ours = harmonium_json("evaluate", MODEL, test)
    for key, baseline in [("rmse", "biases"), ("ndcg_at_10", "most popular")]:
        yield [
            f"{name}, `{key}`",
            f"{ours[key]:.3f}",
            f"{baseline}: {ours['baseline'][key]:.3f}",
            seconds,
        ]
        seconds = ""


def movielens() -> Iterator[Row]:
    folder = DATA / "ml-latest-small"
    yield from ratings("ml-latest-small", folder / "train.csv.gz", folder / "test.csv.gz")


def movietweetings() -> Iterator[Row]:
    lines = gzip.decompress((DATA / "movietweetings" / "ratings.dat.gz").read_bytes()).splitlines()
    is_test = np.random.default_rng(0).random(len(lines)) < 0.1
    for path, chosen in [(TRAIN, ~is_test), (TEST, is_test)]:
        path.write_bytes(b"\n".join(lines[at] for at in np.flatnonzero(chosen)))
    yield from ratings("MovieTweetings", TRAIN, TEST)


def ten_million() -> Iterator[Row]:
    """70,000 users, and 10,000 items of uneven popularity, with tastes of rank 5."""
    generator = np.random.default_rng(0)
    tastes, traits = generator.normal(size=(70_000, 5)), generator.normal(size=(10_000, 5))
    pairs = generator.integers(70_000, size=10_600_000) * 10_000
    pairs += (10_000 * generator.random(len(pairs)) ** 2).astype(int)
    users, items = np.divmod(generator.permutation(np.unique(pairs))[:10_000_000], 10_000)
    liking = 0.3 * np.einsum("ij,ij->i", tastes[users], traits[items])
    stars = np.clip(np.round(3.3 + liking + 0.6 * generator.normal(size=len(users))), 1, 5)
    np.savetxt(TRAIN, np.column_stack([users, items, stars]), fmt="%d", delimiter=",")
    peak = peak_megabytes("train", TRAIN, "-o", MODEL, "--kind ratings")
    yield [f"{len(users):,} generated ratings, peak memory", f"{peak:.0f} MB", "", ""]


if __name__ == "__main__":
    run_cases(
        ["Work", "Harmonium", "Beside", "`train` takes"],
        {
            "news": news,
            "movielens": movielens,
            "movietweetings": movietweetings,
            "ten-million": ten_million,
        },
    )
