"""Writes the fuzzer's first inputs. Usage: seeds.py FOLDER COMMAND."""

import io
import json
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.sparse

TEXTS = {
    "text": [
        'Title\n"",a,b,c\nx,1.5,"w ""q""",NA\ny,2,y,7\nz,-3e2,n,\n',
        "sep=;\r\na;b;c\r\n1.234,5;yes;-\r\n2,5;no;1 200\r\n;;\r\n",
        "# note\n0 1 1\n1 0 1\n" * 120,
        "größe\t年龄\n1,5\t'=x\n" + "".join(f"{at}.5\t{at % 7}\n" for at in range(40)),
    ],
    "fasta": ["s one\nAC-d\nEF\n;note\n>t\nAC.?EF\n"],
    "libsvm": ["-1 qid:3 2:5 7:0.5 # note\n1,2 0:1\n\n3\n"],
    "matrix_market": [
        "coordinate real general\n% note\n2 3 2\n1 1 2.5\n2 3 1\n",
        "coordinate pattern symmetric\n3 3 1\n2 1\n",
        "array integer skew-symmetric\n3 3\n1\n2\n3\n",
    ],
    "documents": ["The cat's über-mat, 3.5\n\n猫 sat\n", "doc,cat,dog\nd,1,2\ne,0,3\n"],
    "ratings": [
        'userId,movieId,rating,timestamp\n1,"a,b",4.5,2020-01-01\n2,c,,2021-01-01\n',
        "1::2::3::1365029107\n1::2::4::1365029108\n",
        "Title\nwho;what;stars\na;b;3,5\n",
    ],
}


def arrays() -> Iterator[tuple[str, bytes]]:
    values = np.arange(12).reshape(2, 2, 3)
    for dtype in ("?", "u1", ">i2", "<u8", "<f2", ">f4", "<f8", "g"):
        for array in (values.astype(dtype), np.asfortranarray(values[0], dtype)):
            np.save(file := io.BytesIO(), array)
            yield "npy", file.getvalue()[6:]
    for code, dtype in {8: "u1", 11: ">i2", 13: ">f4", 14: ">f8"}.items():
        shape = np.array(values.shape, ">u4").tobytes()
        yield "idx", bytes([code, 3]) + shape + values.astype(dtype).tobytes()
    for form in ("csr", "csc", "coo"):
        scipy.sparse.save_npz(
            file := io.BytesIO(), scipy.sparse.coo_matrix(values[0]).asformat(form)
        )
        yield "npz", file.getvalue()[4:]
        archive = zipfile.ZipFile(file)
        last = ("indices", "indptr") if form != "coo" else ("row", "col", "row", "col")
        yield (
            "npz",
            b"".join(archive.read(f"{it}.npy") for it in ("format", "shape", "data", *last)),
        )


def models(folder: Path, command: str) -> Iterator[tuple[str, bytes]]:
    """Each model's file, and its metadata without a checksum, after its place among the models."""
    rows = range(40)
    files = {
        "table": "w,x,y,z\n"
        + "".join(f"{'abc'[it % 3]},{it}.5,{it % 2},{it % 5 // 4 * it}\n" for it in rows),
        "bits": "0,1,1\n1,0,0\n" * 20,
        "words": "cat dog cat\nhen dog\n" * 20,
        "stars": "".join(f"{it % 5},{it % 7},{it % 3}\n" for it in rows),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    (folder / "models").mkdir(exist_ok=True)
    jobs = [
        "train table --hidden 2",
        "train bits --hidden 2 --method trajectory",
        "train table --hidden 3,2 --top-units gaussian",
        "train words --hidden 2 --kind counts",
        "train stars --hidden 2 --kind ratings",
        "finetune models/0 table --target w",
        "finetune models/2 table --autoencoder",
    ]
    for place, job in enumerate(jobs):
        line = f"{job} -o models/{place} --updates 5 --valid 0 -q"
        subprocess.run([command, *line.split()], cwd=folder, check=True, capture_output=True)
        file = (folder / "models" / str(place)).read_bytes()
        header = json.loads(file[8 : 8 + int.from_bytes(file[:8], "little")])
        metadata = json.loads(header["__metadata__"]["harmonium"])
        del metadata["checksum"]
        yield "model", file
        yield "model", bytes([place]) + json.dumps(metadata, separators=(",", ":")).encode()


def main(folder: Path, command: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    texts = [(target, text.encode()) for target, some in TEXTS.items() for text in some]
    others = [
        ("text", TEXTS["text"][3].encode(it, "replace")) for it in ("utf-16", "gbk", "cp1252")
    ]
    for number, (target, seed) in enumerate([*texts, *others, *arrays(), *models(folder, command)]):
        (folder / "inputs" / target).mkdir(parents=True, exist_ok=True)
        (folder / "inputs" / target / f"seed{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
