"""Writes the small files that the guides use: python examples/make_data.py FOLDER

The digits (Alpaydin and Kaynak) and the irises (Fisher) come with scikit-learn, and the texts are
paragraphs of Python's language reference. The ratings and the sequences are generated.
"""

import csv
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from sklearn.datasets import load_digits, load_iris

GENRES = ["Western", "Musical", "Thriller", "Cartoon"]


def write_csv(name: str, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def digits(random: np.random.Generator) -> None:
    data = load_digits()
    order = random.permutation(len(data.target))
    images, labels = np.round(data.images[order] * 255 / 16).astype(np.uint8), data.target[order]
    for name, part in {
        "images": images[:1500],
        "some": images[:200],
        "test": images[1500:],
    }.items():
        np.save(f"{name}.npy", part)
    write_csv("labels.csv", ["digit"], labels[:200, None])
    write_csv("test-labels.csv", ["digit"], labels[1500:, None])
    np.save("mask.npy", np.indices((1, 8, 8))[1] >= 5)
    bits = (images.reshape(-1, 64) >= 128).astype(int)
    for name, part in {"train": bits[:1500], "test": bits[1500:]}.items():
        write_csv(f"{name}.csv", (f"pixel{number}" for number in range(64)), part)


def irises(random: np.random.Generator) -> None:
    data = load_iris()
    cells = np.column_stack([data.data.astype(str), data.target_names[data.target]])
    cells[random.random(cells.shape) < 0.06] = ""
    header = ["sepal_length", "sepal_width", "petal_length", "petal_width", "species"]
    write_csv("irises.csv", header, random.permutation(cells))


def ratings(random: np.random.Generator) -> None:
    """Each of 300 users watches and likes one genre more than the others."""
    films = np.arange(80)
    is_liked = (np.arange(300) % len(GENRES))[:, None] == films % len(GENRES)
    stars = np.clip(np.round(2.5 + 1.8 * is_liked + random.normal(0, 0.7, is_liked.shape)), 1, 5)
    seen = np.argwhere(random.random(is_liked.shape) < np.where(is_liked, 0.6, 0.1))
    rows = [[user + 1, film + 1, int(stars[user, film])] for user, film in random.permutation(seen)]
    write_csv("ratings.csv", ["user", "item", "rating"], rows[500:])
    write_csv("new-ratings.csv", ["user", "item", "rating"], rows[:500])
    titles = [
        [film + 1, f"{GENRES[film % len(GENRES)]} {film // len(GENRES) + 1}"] for film in films
    ]
    write_csv("films.csv", ["item", "title"], titles)


def texts(random: np.random.Generator) -> None:
    paragraphs = {" ".join(it.split()) for text in topics.values() for it in text.split("\n\n")}
    prose = random.permutation(sorted(it for it in paragraphs if len(it.split()) >= 30))
    Path("texts.txt").write_text("\n".join(prose[100:]) + "\n", "utf-8")
    Path("new-texts.txt").write_text("\n".join(prose[:100]) + "\n", "utf-8")


def sequences(random: np.random.Generator) -> None:
    """Three ancestors, with a tenth of the sites mutated."""
    ancestors = random.integers(4, size=(3, 20))[random.integers(3, size=400)]
    is_mutated = random.random(ancestors.shape) < 0.1
    sites = np.where(is_mutated, random.integers(4, size=ancestors.shape), ancestors)
    records = (f">s{at}\n{''.join('ACGT'[it] for it in row)}\n" for at, row in enumerate(sites))
    Path("family.fasta").write_text("".join(records))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    os.makedirs(sys.argv[1], exist_ok=True)
    os.chdir(sys.argv[1])
    for write in (digits, irises, ratings, texts, sequences):
        write(np.random.default_rng(0))
