"""Speed at other shapes, in reading files, and on a crowded machine."""

import gzip
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import numpy as np
import pandas as pd
import torch_loops
from common import DATA, Floats, binarized_mnist, binarized_mnist_path, harmonium_json, run_cases
from sklearn.datasets import load_digits
from timing import CORES, HEADER, PCD_1, Row, Timer, best_threads, compare, scratch, seconds

from harmonium import read_table


def update(work: str, rows: Floats, hidden: int, epochs: int, rate: float) -> Iterator[Row]:
    rows = rows[: len(rows) // 100 * 100]
    np.save(path := scratch("rows.npy"), rows.astype(np.uint8))
    options = PCD_1.replace("hidden 500", f"hidden {hidden}").replace("epochs 10", "epochs")
    options = options.replace("--no-centering", "").replace("rate 0.1", f"rate {rate}")
    updates = epochs * len(rows) / 100

    def ours(threads: int) -> float:
        result = harmonium_json(
            "train", path, "-o", scratch("m"), options, epochs, "--threads", threads
        )
        return 1e3 * float(result["seconds"]) / updates

    loop = partial(torch_loops.train_pcd, rows, hidden, 100, rate, epochs)
    threads = best_threads(partial(torch_loops.train_pcd, rows[:1000], hidden, 100, rate, 2))
    timers: dict[str, Timer] = {
        "command": partial(ours, CORES),
        "PyTorch loop": lambda: 1e3 * seconds(loop, threads) / updates,
        "one thread": partial(ours, 1),
    }
    yield from compare(f"centered PCD-1 update, {work}", "ms", timers)


def half_on() -> Iterator[Row]:
    yield from update("784 × 500", binarized_mnist("train"), 500, 5, 0.1)


def small() -> Iterator[Row]:
    digits = (load_digits().data > 7).astype(np.float32)
    yield from update("64 × 100", digits, 100, 1000, 0.1)


def large() -> Iterator[Row]:
    """Each row is 13 digits side by side, cut to 10,000 pixels."""
    images = binarized_mnist("train")[: 13 * 3800].reshape(3800, -1)
    yield from update("10,000 × 2,000", images[:, :10_000].copy(), 2000, 3, 0.02)


def reading() -> Iterator[Row]:
    pixels, adult = scratch("pixels.txt"), scratch("adult.csv")
    pixels.write_bytes(gzip.decompress(binarized_mnist_path("train").read_bytes()))
    adult.write_bytes(
        10 * (gzip.decompress((DATA / "adult" / "adult.data.gz").read_bytes()).strip() + b"\n")
    )
    peers = {
        "binarized MNIST": (pixels, partial(pd.read_csv, sep=" ", header=None, dtype=np.float32)),
        "adult ten times": (adult, partial(pd.read_csv, header=None, skipinitialspace=True)),
    }
    for name, (path, peer) in peers.items():
        timers: dict[str, Timer] = {
            "`read_table`": partial(seconds, partial(read_table, path)),
            "pandas": partial(seconds, partial(peer, path)),
        }
        yield from compare(f"reading {name}, {path.stat().st_size / 1e6:.0f} MB", "s", timers)


def crowded() -> Iterator[Row]:
    options = PCD_1.replace("epochs 10", "epochs 4")

    def epoch(threads: int, neighbours: int) -> float:
        with ExitStack() as stack:
            for _ in range(neighbours):
                busy = stack.enter_context(
                    subprocess.Popen([sys.executable, "-c", "while 1: pass"])
                )
                stack.callback(busy.kill)
            command = ("train", binarized_mnist_path("train"), "-o", scratch("m"), options)
            return float(harmonium_json(*command, "--threads", threads)["seconds"]) / 4

    for threads, neighbours in [(8 * CORES, 0), (CORES, 1), (CORES, CORES), (8 * CORES, CORES)]:
        timers: dict[str, Timer] = {
            f"{threads} threads": partial(epoch, threads, neighbours),
            "one thread": partial(epoch, 1, neighbours),
        }
        yield from compare(f"PCD-1 epoch, {neighbours} of the cores busy", "s", timers)


if __name__ == "__main__":
    cases = {"half-on": half_on, "small": small, "large": large}
    run_cases(HEADER, cases | {"reading": reading, "crowded": crowded})
