"""Speed against scikit-learn and PyTorch, as ratios of interleaved runs."""

import gzip
import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import torch_loops
from common import (
    DATA,
    FREY_FACES,
    GREY_MNIST,
    MNIST_LABELS,
    NEWS,
    PROTEINS,
    Floats,
    binarized_mnist,
    binarized_mnist_path,
    grey_images,
    grey_mnist,
    harmonium,
    harmonium_json,
    mnist_labels,
    on_ranks,
    one_hot,
    peak_megabytes,
    run_cases,
)
from safetensors.numpy import load_file
from sklearn.datasets import load_svmlight_file
from sklearn.neural_network import BernoulliRBM
from timing import (
    CORES,
    HEADER,
    PCD_1,
    Row,
    Timer,
    best_threads,
    compare,
    rates,
    scratch,
    seconds,
    trained_model,
)

import harmonium as package

LAYOUTS = (np.ascontiguousarray, scipy.sparse.csr_matrix)


def scikit_learn_epoch(rows: Floats, epochs: int, **settings: Any) -> Timer:
    """Times scikit-learn with its best layout of the input and its best number of threads."""

    def fit(data: object, epochs: int) -> None:
        BernoulliRBM(n_iter=epochs, random_state=0, **settings).fit(data)

    trials = {layout: partial(fit, layout(rows[:2000]), 1) for layout in LAYOUTS}
    threads = {layout: best_threads(trial) for layout, trial in trials.items()}
    layout = min(trials, key=lambda layout: seconds(trials[layout], threads[layout]))
    data = layout(rows)
    return lambda: seconds(partial(fit, data, epochs), threads[layout]) / epochs


def package_epoch(rows: Floats, epochs: int, **settings: Any) -> Timer:
    rbm = package.BernoulliRBM(n_iter=epochs, random_state=0, **settings)
    return lambda: seconds(partial(rbm.fit, rows)) / epochs


def side_by_side(timer: Timer) -> float:
    """The slower of two separate runs, which shows what the machine gives when both cores work."""
    with ThreadPoolExecutor(2) as threads:
        return max(threads.map(lambda _: timer(), range(2)))


def training() -> Iterator[Row]:
    rows = binarized_mnist("train")
    command = ("train", binarized_mnist_path("train"), "-o", scratch("pcd"), PCD_1)

    def ours(threads: int) -> float:
        return float(harmonium_json(*command, "--threads", threads)["seconds"]) / 10

    threads = best_threads(partial(torch_loops.train_pcd, rows[:5000], 500, 100, 0.1, 1))
    loop = partial(torch_loops.train_pcd, rows, 500, 100, 0.1, 10)
    timers: dict[str, Timer] = {
        "command": partial(ours, CORES),
        "Python": package_epoch(rows, 10, n_components=500, batch_size=100),
        "scikit-learn": scikit_learn_epoch(rows, 10, n_components=500, batch_size=100),
        "PyTorch loop": lambda: seconds(loop, threads) / 10,
        "one thread": partial(ours, 1),
    }
    timers["one thread, twice at once"] = partial(side_by_side, partial(ours, 1))
    before = rates()["round trip"]
    yield from compare("PCD-1 epoch", "s", timers, fronts=2)
    trips = f"{before:.0f} ns, {rates()['round trip']:.0f} ns"
    yield ["round trip between the cores, before and after", trips, "", "", ""]
    yield ["its peak memory", f"{peak_megabytes(*command):.0f} MB", "", "", ""]


def other_units(
    work: str,
    data: Path,
    recipe: tuple[int, int, float, int],
    loop: Callable[..., object],
    more: str,
    method: str = "pcd --batch-size 100 --chains 100",
) -> Iterator[Row]:
    hidden, sweeps, rate, updates = recipe
    options = (
        f"--hidden {hidden} --method {method} --gibbs-steps {sweeps} "
        f"--no-centering --optimizer sgd --learning-rate {rate} --schedule constant --l2 0 "
        f"--valid 0 --updates {updates} {more}"
    )

    def ours(threads: int) -> float:
        result = harmonium_json(
            "train", data, "-o", scratch("other"), options, "--threads", threads
        )
        return 1e3 * float(result["seconds"]) / updates

    threads = best_threads(partial(loop, (hidden, sweeps, rate, 100)))
    timers: dict[str, Timer] = {
        "command": partial(ours, CORES),
        "PyTorch loop": lambda: 1e3 * seconds(partial(loop, recipe), threads) / updates,
        "one thread": partial(ours, 1),
    }
    yield from compare(work, "ms", timers)


def categorical() -> Iterator[Row]:
    rows = one_hot(gzip.decompress(PROTEINS.read_bytes()))
    loop = partial(torch_loops.train_categorical, rows, 21)
    yield from other_units("PCD-10 update on proteins", PROTEINS, (100, 10, 0.1, 3000), loop, "")


def gaussian() -> Iterator[Row]:
    rows = grey_images(FREY_FACES, 560)
    rows -= rows.mean(axis=0)
    loop, more = partial(torch_loops.train_gaussian, rows / rows.std()), "--kind real --sigma fixed"
    yield from other_units(
        "PCD-1 update on Frey faces", FREY_FACES, (256, 1, 0.002, 3000), loop, more
    )


def counts() -> Iterator[Row]:
    path, recipe = NEWS / "train.svm.gz", (128, 5, 0.01, 2000)
    rows = np.round(np.log1p(load_svmlight_file(path)[0].toarray())).astype(np.float32)
    loop = partial(torch_loops.train_counts, rows[rows.any(axis=1)])
    work, method = "CD-5 update on 20 Newsgroups", "cd --batch-size 100"
    yield from other_units(work, path, recipe, loop, "--log-counts", method)


def ratings() -> Iterator[Row]:
    """The command also trains the ranking machine, so a run of one update is taken off."""
    path, recipe = DATA / "ml-latest-small" / "train.csv.gz", (96, 1, 0.1, 5000)
    table = pd.read_csv(path).pivot(index="movieId", columns="userId", values="rating")
    loop = partial(torch_loops.train_ratings, 2 * table.fillna(0).to_numpy(np.float32), batch=400)
    options = (
        "--kind ratings --per item --hidden 96 --batch-size 400 --no-centering --optimizer sgd "
        "--learning-rate 0.1 --schedule constant --l2 0 --valid 0 --updates"
    )

    def ours() -> float:
        runs = [harmonium_json("train", path, "-o", scratch("r"), options, it) for it in (1, 5001)]
        return float(runs[1]["seconds"] - runs[0]["seconds"]) / 5

    threads = best_threads(partial(loop, (*recipe[:3], 100)))
    timers = {"command": ours, "PyTorch loop": lambda: seconds(partial(loop, recipe), threads) / 5}
    yield from compare("CD-1 update on MovieLens", "ms", timers)


def backpropagation() -> Iterator[Row]:
    stack, updates = scratch("stack"), 1500
    harmonium(
        "train",
        GREY_MNIST,
        "-o",
        stack,
        "--hidden 500,500,2000 --epochs 1 --gibbs-steps 1 --valid 0",
    )
    command = (
        *("finetune", stack, GREY_MNIST, "--labels", MNIST_LABELS, "-o", scratch("tuned")),
        "--batch-size 128 --learning-rate 0.001 --pretrained-rate 1 --schedule constant "
        f"--dropout 0 --input-dropout 0 --valid 0 --updates {updates} --threads",
    )
    loop = partial(
        torch_loops.backpropagate, grey_mnist(), mnist_labels(), [784, 500, 500, 2000, 10], 128
    )
    threads = best_threads(partial(loop, 30))
    timers: dict[str, Timer] = {
        "command": lambda: 1e3 * float(harmonium_json(*command, CORES)["seconds"]) / updates,
        "PyTorch loop": lambda: 1e3 * seconds(partial(loop, updates), threads) / updates,
    }
    yield from compare("backpropagation update", "ms", timers)


def ranks(sweeps: int, chains: int, updates: int) -> Iterator[Row]:
    options = PCD_1.replace("--epochs 10", f"--updates {updates}")
    options = options.replace("-steps 1", f"-steps {sweeps}").replace("ins 100", f"ins {chains}")
    command = ("train", binarized_mnist_path("train"), "-o", scratch("ranks"), options)

    def ours(ranks: int) -> float:
        return 1e3 * float(on_ranks(ranks, *command)["seconds"]) / updates

    timers: dict[str, Timer] = {"two ranks": partial(ours, 2), "one rank": partial(ours, 1)}
    yield from compare(f"PCD-{sweeps} update with {chains:,} chains", "ms", timers)


def drop_in(work: str, load: Callable[[], Floats], **settings: Any) -> Iterator[Row]:
    rows = load()
    timers = {
        "Python": package_epoch(rows, 3, **settings),
        "scikit-learn": scikit_learn_epoch(rows, 3, **settings),
    }
    yield from compare(work, "s", timers)


def transform() -> Iterator[Row]:
    rows = np.vstack([binarized_mnist("train"), binarized_mnist("valid")])
    ours = package.BernoulliRBM(500, batch_size=100, n_iter=2, random_state=0).fit(rows)
    theirs = BernoulliRBM(500)
    theirs.components_, theirs.intercept_hidden_ = ours.components_, ours.intercept_hidden_
    trials = [partial(theirs.transform, layout(rows)) for layout in LAYOUTS]
    peers = [partial(seconds, trial, best_threads(trial)) for trial in trials]
    timers: dict[str, Timer] = {
        "Python": partial(seconds, partial(ours.transform, rows)),
        "scikit-learn": min(peers, key=lambda peer: peer()),
    }
    yield from compare("`transform` of 60,000 rows", "s", timers)


def chains(is_annealed: bool) -> Iterator[Row]:
    model, start, steps = trained_model(), binarized_mnist("valid")[:100], 10_000
    np.save(scratch("start.npy"), start)
    peer = torch_loops.Chains(load_file(trained_model()), start)
    loop: Callable[[int], object] = peer.anneal if is_annealed else peer.sweep
    command = (
        ("evaluate", model, scratch("start.npy"), "--ais-chains 100 --ais-steps", steps)
        if is_annealed
        else ("sample", model, "--from", scratch("start.npy"), "--gibbs-steps", steps)
    )

    def microseconds(work: Callable[[], object], threads: int = CORES, runs: int = 1) -> Timer:
        return lambda: 1e6 * seconds(work, threads) / (runs * steps * len(start))

    runs = 2 if is_annealed else 1  # `evaluate` anneals in both directions.

    timers = {
        "command": microseconds(partial(harmonium, *command), runs=runs),
        "PyTorch loop": microseconds(partial(loop, steps), best_threads(partial(loop, 200))),
        "one thread": microseconds(partial(harmonium, *command, "--threads 1"), runs=runs),
    }
    yield from compare("AIS step" if is_annealed else "Gibbs sweep", "µs", timers)


if __name__ == "__main__":
    run_cases(
        HEADER,
        {
            "training": training,
            "gibbs": partial(chains, False),
            "ais": partial(chains, True),
            "defaults": partial(
                drop_in, "epoch at scikit-learn's defaults", partial(binarized_mnist, "train")
            ),
            "grey": partial(
                drop_in, "PCD-1 epoch on grey MNIST", grey_mnist, n_components=500, batch_size=100
            ),
            "transform": transform,
            "categorical": categorical,
            "gaussian": gaussian,
            "counts": counts,
            "ratings": ratings,
            "backpropagation": backpropagation,
            "ranks": partial(ranks, 100, 2000, 15),
            "ranks-short": lambda: itertools.chain(ranks(1, 100, 5000), ranks(10, 100, 2000)),
        },
    )
