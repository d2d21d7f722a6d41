"""Files that other programs write, through the installed command and `read_table`."""

import gzip
import json
import subprocess
import sys
import warnings
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from PIL import Image
from sklearn.datasets import dump_svmlight_file

from harmonium import HarmoniumWarning, load, read_table

RANDOM = np.random.default_rng(0)
ROWS = 60
FRAME = pd.DataFrame(
    {
        "income": RANDOM.uniform(-900, 90_000, ROWS).round(2),
        "height": np.where(np.arange(ROWS) % 9 == 4, np.nan, RANDOM.normal(2, 0.2, ROWS).round(2)),
        "town": RANDOM.choice(np.array(["Málaga", "Nîmes, south", "Zürich", None]), ROWS),
        "insured": RANDOM.random(ROWS) < 0.5,
    }
)
COUNTS = RANDOM.poisson(0.7, (7, 7)) + np.eye(7, dtype=int)


def harmonium(*arguments, stdin=None):
    command = [sys.executable, "-m", "harmonium", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, check=False)


def train(data, folder, *options, stdin=None):
    """The model's tensors, as bytes."""
    model = folder / "model"
    quick = ["--hidden", 3, "--updates", 5, "--valid", 0]
    run = harmonium("train", data, "-o", model, *quick, *options, stdin=stdin)
    assert run.returncode == 0, run.stderr.decode()
    file = model.read_bytes()
    return file[8 + int.from_bytes(file[:8], "little") :]


def text(frame=FRAME, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def grouped(marks):
    spell = lambda it: f"{it:,.2f}".translate(str.maketrans(",.", marks))  # noqa: E731
    return FRAME.assign(income=FRAME.income.map(spell))


def flags(no, yes):
    return FRAME.assign(insured=np.where(FRAME.insured, yes, no))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    (folder / "data").write_text(text(), "utf-8")
    return train(folder / "data", folder)


CHINESE = FRAME.replace({"Málaga": "上海", "Nîmes, south": "北京", "Zürich": "广州"})
DIALECTS = {
    "semicolons": text(sep=";", decimal=","),
    "tabs": text(sep="\t"),
    "bars": text(sep="|"),
    "spaces": text(sep=" ", na_rep="NA"),
    "spaces and decimal commas": text(sep=" ", na_rep="NA", decimal=","),
    "mark": text().encode("utf-8-sig"),
    "utf-16": text(sep="\t").encode("utf-16"),
    "utf-16 without a mark": text().encode("utf-16-be"),
    "windows-1252": text().encode("cp1252"),
    "gbk": text(CHINESE).encode("gbk"),
    "crlf": text(lineterminator="\r\n"),
    "cr": text(lineterminator="\r"),
    "all quoted": text(quoting=1),
    "thousands": text(grouped(",.")),
    "thousands by points": text(grouped(".,"), sep=";", decimal=","),
    "thousands by spaces": text(grouped("\u202f,"), sep=";", decimal=","),
    "spaces round cells": text(sep="|").replace("|", "  | "),
    "empty rows": text().replace("\n", "\n\n,,,\n"),
    "empty columns": text().replace("\n", ",,\n"),
    "title": "Survey 2020,,,\nSource: us, and others\n,,,\n" + text(),
    "comments": "# made, by, a, tool\n#\n" + text(),
    "no header": text(header=False),
    "index": text(index=True),
    "gzip": gzip.compress(text().encode()),
    **{f"missing {it}": text(na_rep=it) for it in ("NA", "?", "NULL", "#N/A", "None", "-", ".")},
    **{
        f"flags {pair}": text(flags(*pair))
        for pair in [(0, 1), ("no", "yes"), ("N", "Y"), ("F", "T"), ("off", "on")]
    },
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_gives_the_same_model(dialect, plain, tmp_path):
    content = DIALECTS[dialect]
    (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
    assert train(tmp_path / "data", tmp_path) == plain


def test_standard_input_gives_the_same_model(plain, tmp_path):
    assert train("-", tmp_path, stdin=text().encode()) == plain
    assert train("-", tmp_path, stdin=FRAME.to_parquet()) == plain


def test_a_later_file_may_have_its_header_in_another_case(tmp_path):
    train("-", tmp_path, stdin=text().encode())
    usual, other = (
        harmonium("transform", tmp_path / "model", "-", stdin=text(frame).encode()).stdout
        for frame in (FRAME, flags("n", "y").rename(columns=str.upper).iloc[:, ::-1])
    )
    assert usual == other and usual.count(b"\n") == ROWS + 1


def test_an_ambiguous_number_names_the_option_that_settles_it(tmp_path):
    (path := tmp_path / "data").write_text("a;b\n1,250;1\n3,125;0\n2,500;1\n")
    run = harmonium("train", path, "-o", tmp_path / "model")
    assert (
        run.returncode == 1 and b'line 2, column "a"' in run.stderr and b"--decimal" in run.stderr
    )
    for mark, greatest in [(",", 3.125), (".", 3125)]:
        train(path, tmp_path, "--decimal", mark, "--column", "a=real")
        info = json.loads(harmonium("info", tmp_path / "model", "--json").stdout)
        assert info["columns"][0]["range"][1] == read_table(path, decimal=mark).a[1] == greatest


@pytest.mark.parametrize("compression", [None, "snappy", "gzip", "zstd", "lz4", "brotli"])
def test_parquet_gives_the_same_model(compression, plain, tmp_path):
    frame = FRAME.astype({"town": "category", "height": "float32"})
    frame = frame.assign(day=pd.date_range("2020-01-01", periods=ROWS).date)
    frame.set_axis([f"r{it}" for it in range(ROWS)]).to_parquet(
        tmp_path / "data", compression=compression, row_group_size=25
    )
    assert train(tmp_path / "data", tmp_path) == plain


def test_a_sheet_gives_the_same_model(plain, tmp_path):
    days = [date(2020, 1, 1) + timedelta(it) for it in range(ROWS)]
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"read me": ["first"]}).to_excel(book, sheet_name="Notes", index=False)
        frame = FRAME.assign(day=days)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=2)
        book.sheets["Data"]["C1"] = "A title"
    assert train(path, tmp_path, "--sheet", "data") == train(f"{path}:2", tmp_path) == plain
    with pytest.warns(HarmoniumWarning, match='the sheet "Notes" is read, of "Notes", "Data"'):
        read_table(path)
    with pytest.warns(HarmoniumWarning, match="row 4: the table starts here"):
        assert read_table(path, sheet=2).day[31] == "2020-02-01"
    with pytest.raises(ValueError, match='there is no sheet "x"\n  the sheets are "Notes", "Data"'):
        read_table(path, sheet="x")


def test_a_cell_far_away_does_not_fill_the_memory(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "b"], [1, 2], [3, 4]]:
        book.active.append(row)
    book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="the cells span 1048576 rows and 16384 columns"):
        read_table(tmp_path / "book.xlsx")


def test_an_empty_row_keeps_its_place_and_an_index_is_no_column(tmp_path):
    frame = pd.DataFrame({"a": [1.5, np.nan, 3], "b": [4.5, np.nan, 6]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.xlsx"), frame)
    frame.set_index([pd.Index([5, 6, 7]), pd.Index([1, 1, 2])]).to_parquet(tmp_path / "a.parquet")
    with pytest.warns(HarmoniumWarning, match="row labels"):
        pd.testing.assert_frame_equal(read_table(tmp_path / "a.parquet"), frame)


def test_ratings_come_from_any_table(tmp_path):
    ratings = pd.DataFrame({"user": np.arange(40) % 5, "item": [f"é{it % 8}" for it in range(40)]})
    ratings["rating"] = np.arange(40) % 3 + 0.5
    ratings.to_excel(tmp_path / "a.xlsx", index=False)
    forms = [text(ratings).encode(), text(ratings, sep=";", decimal=",").encode("cp1252")]
    forms += [ratings.to_parquet(), (tmp_path / "a.xlsx").read_bytes()]
    assert len({train("-", tmp_path, "--kind", "ratings", stdin=it) for it in forms}) == 1


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "LA", "RGBA", "I;16"])
def test_a_folder_of_images_is_the_array_of_them(mode, tmp_path):
    images = np.random.default_rng(1).integers(0, 256, (12, 5, 3), dtype=np.uint8)
    (folder := tmp_path / "images").mkdir()
    for number, image in enumerate(images):
        deep = Image.fromarray(image.astype(np.uint16) * 257)
        (deep if mode == "I;16" else Image.fromarray(image).convert(mode)).save(
            folder / f"{number}.png"
        )
    np.testing.assert_array_equal(read_table(folder), images.reshape(12, -1), strict=True)
    np.save(tmp_path / "images.npy", images)
    assert train(folder, tmp_path) == train(tmp_path / "images.npy", tmp_path)


def test_colour_and_odd_sizes_are_reported(tmp_path):
    colours = Image.fromarray(np.random.default_rng(2).integers(0, 256, (4, 4, 3), dtype=np.uint8))
    colours.save(tmp_path / "a.png")
    with pytest.warns(HarmoniumWarning, match="colour is read as grey"):
        ours = read_table(tmp_path).astype(int)
    assert np.abs(ours - np.asarray(colours.convert("L")).reshape(1, -1)).max() <= 1
    Image.new("1", (5, 4)).save(tmp_path / "b.png")
    with pytest.raises(ValueError, match=r"b.png: this image is 4 × 5, and .*a.png is 4 × 4"):
        read_table(tmp_path)
    Image.new("1", (3000, 3000)).save(tmp_path / "b.png")
    with pytest.raises(ValueError, match="more than 4194304 columns"):
        read_table(tmp_path)


@pytest.mark.parametrize("code", "?bBhHiIqQefdg")
def test_numpy_files_of_every_real_type(code, tmp_path):
    kind = np.dtype(code).kind
    values = (COUNTS - 2 * (kind in "if")) / (4 if kind == "f" else 1)
    for byte_order in "<>":
        for order in "CF":
            array = values.astype(np.dtype(code).newbyteorder(byte_order), order)
            np.save(tmp_path / "a.npy", array)
            np.savez_compressed(tmp_path / "a.npz", array)
            for name in ("a.npy", "a.npz"):
                np.testing.assert_array_equal(read_table(tmp_path / name), array)


def test_arrays_that_cannot_be_read_say_why(tmp_path):
    for array, part in [
        (np.array([[{}]]), "pickled objects, which are never loaded"),
        (np.ones((2, 2), complex), "save booleans, integers or real numbers"),
    ]:
        np.savez(tmp_path / "a.npz", array)
        with pytest.raises(ValueError, match=part):
            read_table(tmp_path / "a.npz")


def test_one_archive_may_hold_the_rows_and_their_labels(tmp_path):
    np.savez(path := tmp_path / "set.npz", x=COUNTS > 0, y=np.arange(7) % 2)
    assert (
        b'pass --array with one of "x", "y"'
        in harmonium("train", path, "-o", tmp_path / "m").stderr
    )
    train(path, tmp_path, "--array", "x")
    options = ["--labels", f"{path}:y", "-o", tmp_path / "net", "--updates", 2]
    assert harmonium("finetune", tmp_path / "model", f"{path}:x", *options).returncode == 0
    assert list(load(tmp_path / "net").classes_) == [0, 1]


@pytest.mark.parametrize(
    ("code", "dtype"), {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}.items()
)
def test_every_idx_type(code, dtype, tmp_path):
    header = bytes([0, 0, code, 2]) + np.array(COUNTS.shape, ">u4").tobytes()
    (tmp_path / "a").write_bytes(header + COUNTS.astype(dtype).tobytes())
    np.testing.assert_array_equal(read_table(tmp_path / "a"), COUNTS)


@pytest.mark.parametrize(
    ("matrix", "options"),
    [
        (COUNTS / 4, {"field": "real"}),
        (COUNTS, {"field": "integer"}),
        (COUNTS > 0, {"field": "pattern"}),
        (COUNTS + COUNTS.T, {"symmetry": "symmetric"}),
        (COUNTS - COUNTS.T, {"symmetry": "skew-symmetric"}),
    ],
)
def test_matrix_market_forms(matrix, options, tmp_path):
    scipy.io.mmwrite(path := tmp_path / "a.mtx", scipy.sparse.coo_matrix(matrix * 1), **options)
    np.testing.assert_array_equal(read_table(path).toarray(), matrix)
    if options.get("field") != "pattern":
        scipy.io.mmwrite(path, matrix, comment="dense", **options)
        np.testing.assert_array_equal(read_table(path), matrix)


def test_sparse_files(tmp_path):
    for zero_based in (True, False):
        options = {"zero_based": zero_based, "comment": "a note", "query_id": np.arange(7)}
        dump_svmlight_file(COUNTS, np.arange(7), str(tmp_path / "a"), **options)
        np.testing.assert_array_equal(read_table(tmp_path / "a").toarray(), COUNTS)
    for form in ("csr", "csc", "coo"):
        scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.coo_array(COUNTS).asformat(form))
        np.testing.assert_array_equal(read_table(tmp_path / "a.npz").toarray(), COUNTS)


def test_fasta_may_be_wrapped_and_in_lower_case(tmp_path):
    (tmp_path / "a").write_bytes(b";note\r\n>one\r\nac\r\n-E\r\n\r\n>two, x\r\nAcD.\r\n")
    assert read_table(tmp_path / "a") == ["AC-E", "ACD-"]


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "png"])
def test_damage_to_a_binary_format_is_an_error_and_no_panic(ending, tmp_path, capfd):
    path, random = tmp_path / f"a.{ending}", np.random.default_rng(3)
    writers = {"xlsx": FRAME.to_excel, "parquet": FRAME.to_parquet}
    writers.get(ending, Image.fromarray(COUNTS.astype(np.uint8)).save)(path)
    whole, refusals = path.read_bytes(), 0
    for _ in range(500):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(8, len(whole), 3)] = random.integers(0, 256, 3)
        path.write_bytes(damaged[: random.choice([len(whole), random.integers(8, len(whole))])])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", HarmoniumWarning)
            try:
                read_table(path)
            except (ValueError, OSError) as error:
                refusals += str(error).startswith(str(path))
    assert refusals > 250 and capfd.readouterr().err == ""


@pytest.mark.skipif(sys.platform == "win32", reason="it has no pseudo-terminals")
def test_rows_on_a_terminal_have_no_control_characters(tmp_path):
    import os

    (tmp_path / "a").write_text("name,x\n" + "\x1b[2Ja,1.5\nb,2.5\n" * 5)
    train(tmp_path / "a", tmp_path)
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "harmonium", "impute", "model", "a", "-q"]
    subprocess.run(command, cwd=tmp_path, stdout=theirs, check=True)
    shown = os.read(ours, 4096)
    assert b"\\u001b[2Ja" in shown and b"\x1b" not in shown
    for end in (ours, theirs):
        os.close(end)
