"""What the benchmarks share: the data, the command, and how results are shown."""

import argparse
import gzip
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

DATA = Path(os.environ["HARMONIUM_DATA"])
COMMAND = Path(__file__).parent.parent / "target" / "release" / "harmonium"
GREY_MNIST = DATA / "mnist" / "train-images-idx3-ubyte.gz"
MNIST_LABELS = DATA / "mnist" / "train-labels-idx1-ubyte.gz"
FREY_FACES = DATA / "frey-faces" / "frey-images-idx3-ubyte.gz"
NEWS = DATA / "20news"
PROTEINS = DATA / "protein" / "WW.fasta.gz"


def binarized_mnist_path(part: str) -> Path:
    return DATA / "binarized-mnist" / f"binarized_mnist_{part}.amat.gz"


def binarized_mnist(part: str) -> Floats:
    text = np.frombuffer(gzip.decompress(binarized_mnist_path(part).read_bytes()), np.uint8)
    return (text[text >= ord("0")] - ord("0")).reshape(-1, 784).astype(np.float32)


def grey_images(path: Path, pixels: int) -> Floats:
    values = np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16)
    return (values.reshape(-1, pixels) / 255).astype(np.float32)


def grey_mnist() -> Floats:
    return grey_images(GREY_MNIST, 784)


def mnist_labels() -> NDArray[np.uint8]:
    return np.frombuffer(gzip.decompress(MNIST_LABELS.read_bytes()), np.uint8, offset=8)


def one_hot(fasta: bytes) -> Floats:
    """Proteins, of one line each, with 21 columns for each site."""
    letters = np.array([list(line) for line in fasta.split() if not line.startswith(b">")])
    is_on = letters[:, :, None] == np.array(list(b"-ACDEFGHIKLMNPQRSTVWY"))
    return np.asarray(is_on, np.float32).reshape(len(letters), -1)


def harmonium(*arguments: object) -> str:
    """Runs the command, and returns what it printed. Strings are split at spaces, paths are not."""
    return _run([str(COMMAND)], arguments).stdout


def timed(*arguments: object) -> float:
    start = time.perf_counter()
    harmonium(*arguments)
    return time.perf_counter() - start


def harmonium_json(*arguments: object) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(harmonium(*arguments, "--json"))
    return result


def on_ranks(ranks: int, *arguments: object) -> dict[str, Any]:
    """As `harmonium_json`, with the package's command under `mpiexec`, on one thread a rank."""
    folder = Path(sys.executable).parent
    words = [str(folder / "mpiexec"), "-n", str(ranks), str(folder / "harmonium")]
    result: dict[str, Any] = json.loads(
        _run(words, [*arguments, "--mpi --threads 1 --json"]).stdout
    )
    return result


def peak_megabytes(*arguments: object) -> float:
    """The command's peak memory, from a small parent, since a child starts at its parent's peak."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(_run([sys.executable, "-c", script, str(COMMAND)], arguments).stdout.split()[-1])
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def _run(start: list[str], arguments: Iterable[object]) -> subprocess.CompletedProcess[str]:
    words = list(start)
    for argument in arguments:
        words += argument.split() if isinstance(argument, str) else [str(argument)]
    finished = subprocess.run(words, text=True, capture_output=True)
    if finished.returncode != 0:
        sys.exit(finished.stderr)
    return finished


def run_cases(header: Iterable[str], cases: Mapping[str, Callable[[], Iterable[Any]]]) -> None:
    """Runs the cases that the command line names, or all, and prints their rows as Markdown."""
    parser = argparse.ArgumentParser()
    parser.add_argument("case", nargs="*", help=f"any of: {', '.join(cases)}")
    chosen = parser.parse_args().case or list(cases)
    if unknown := set(chosen) - set(cases):
        parser.error(f"there is no case {unknown.pop()}; choose from {', '.join(cases)}")
    columns = list(header)
    _print_row(columns)
    _print_row(["---"] * len(columns))
    for name in chosen:
        for row in cases[name]():
            _print_row(row)


def _print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
