"""How time and memory grow with ten times the rows, from the file to the saved model."""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas
from common import binarized_mnist, peak_megabytes, run_cases, timed
from mixed import adult

SCRATCH = tempfile.TemporaryDirectory()
MODEL = Path(SCRATCH.name) / "model"
RANDOM = np.random.default_rng(0)
ONE_PASS = "--epochs 1 --hidden 100 --valid 0 --method cd --gibbs-steps 1 --threads 1 -q"


def bits(rows: int, path: Path) -> None:
    text = np.full((rows, 784, 2), ord(","), np.uint8)
    text[:, :, 0] = RANDOM.choice(binarized_mnist("train").astype(np.uint8), rows) + ord("0")
    text[:, -1, 1] = ord("\n")
    text.tofile(path)


def table(rows: int, path: Path) -> None:
    adult("data").sample(rows, replace=True, random_state=0).to_csv(path, index=False)


def counts(rows: int, path: Path) -> None:
    ids = np.arange(1, 2000, 50) + RANDOM.integers(0, 50, (rows, 40))
    np.savetxt(path, ids, fmt="0" + " %d:2" * 40)


def ratings(rows: int, path: Path) -> None:
    ends = {"user": rows // 100, "item": 5000, "rating": 5}
    columns = {name: RANDOM.integers(1, end + 1, rows) for name, end in ends.items()}
    pandas.DataFrame(columns).to_csv(path, index=False)


def growth(
    name: str, write: Callable[[int, Path], None], rows: int, options: str
) -> Iterator[list[str]]:
    lines = []
    for count in (rows, 10 * rows):
        write(count, data := MODEL.with_name(str(count)))
        lines.append(("train", data, "-o", MODEL, options))
    runs = [[timed(*line) for line in lines] for _ in range(5)]
    seconds = [statistics.median(times) for times in zip(*runs, strict=True)]
    memory = [peak_megabytes(*line) for line in lines]
    yield [
        name,
        f"{rows:,}",
        "{:.2f} s, {:.2f} s".format(*seconds),
        f"{seconds[1] / seconds[0]:.1f}×",
        "{:.0f} MB, {:.0f} MB".format(*memory),
        f"{memory[1] / memory[0]:.1f}×",
    ]


if __name__ == "__main__":
    of_ratings = "--kind ratings --per user --epochs 1 --valid 0 --threads 1 -q"
    run_cases(
        ["Data", "Rows", "Time, and with ten times the rows", "Ratio", "Memory", "Ratio"],
        {
            "bits": partial(growth, "binarized MNIST as CSV", bits, 50_000, ONE_PASS),
            "table": partial(growth, "adult as CSV", table, 100_000, ONE_PASS),
            "counts": partial(growth, "generated counts as libsvm", counts, 30_000, ONE_PASS),
            "ratings": partial(growth, "generated ratings as CSV", ratings, 500_000, of_ratings),
        },
    )
