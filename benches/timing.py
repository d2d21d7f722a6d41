"""What the benchmarks of speed share: interleaved timing, and the work that they time."""

import itertools
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import torch
from common import binarized_mnist_path, harmonium
from threadpoolctl import threadpool_limits

ROUNDS = 3
CORES = os.cpu_count() or 1
PCD_1 = (
    "--hidden 500 --method pcd --gibbs-steps 1 --batch-size 100 --chains 100 --no-centering "
    "--optimizer sgd --learning-rate 0.1 --schedule constant --l2 0 --valid 0 --epochs 10"
)
HEADER = ["Work", "Harmonium", "Against", "Its time", "Ratio"]
SCRATCH = tempfile.TemporaryDirectory()

Timer = Callable[[], float]
Row = list[str]


def scratch(name: str) -> Path:
    return Path(SCRATCH.name) / name


def seconds(work: Callable[[], object], threads: int = CORES) -> float:
    torch.set_num_threads(threads)
    with threadpool_limits(threads):
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def best_threads(trial: Callable[[], object]) -> int:
    """The peer's fastest number of threads, from short trials."""
    counts = sorted({1, max(1, CORES // 2), CORES})
    return min(counts, key=lambda count: min(seconds(trial, count) for _ in range(3)))


def compare(work: str, unit: str, timers: dict[str, Timer], fronts: int = 1) -> Iterator[Row]:
    """Rows that set the medians of the first `fronts` timers, which are ours, against the rest."""
    times: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(ROUNDS):
        for name, timer in timers.items():
            time.sleep(0.5)  # The last peer's threads spin for a while.
            times[name].append(timer())
    medians = [(name, statistics.median(found)) for name, found in times.items()]
    for (front, ours), (peer, theirs) in itertools.product(medians[:fronts], medians[fronts:]):
        figures = [f"{ours:.3g} {unit}", peer, f"{theirs:.3g} {unit}", f"{theirs / ours:.1f}×"]
        yield [f"{work}, {front}", *figures]


def rates() -> dict[str, float]:
    """In nanoseconds: a vector from each cache, and a line to another core and back."""
    command = "cargo run --release --locked --quiet --package harmonium-kernels --example rates"
    found: dict[str, float] = json.loads(
        subprocess.check_output(command.split(), cwd=Path(__file__).parent)
    )
    return found


@cache
def trained_model() -> Path:
    """A model with the default settings, about half of whose hidden units are on."""
    model = scratch("trained")
    harmonium("train", binarized_mnist_path("train"), "-o", model, "--hidden 500 --valid 0")
    return model
