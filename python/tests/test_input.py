"""Every form of the same rows gives the same result, and is left as it was."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from harmonium import RBM, BernoulliRBM, HarmoniumWarning


def unsorted_with_duplicates(rows):
    halves = scipy.sparse.csr_matrix(np.hstack([rows / 2, rows / 2]))
    return scipy.sparse.csr_matrix((halves.data, halves.indices % 64, halves.indptr), rows.shape)


def unaligned(rows):
    return np.frombuffer(b"\0" + rows.tobytes(), np.float32, offset=1).reshape(rows.shape)


DTYPES = ["?", "i1", "u1", "i2", ">u2", "i4", "u8", "f2", ">f4", "f8", "g", "O"]
FORMS = {
    **{dtype: lambda rows, dtype=dtype: rows.astype(dtype) for dtype in DTYPES},
    "fortran": np.asfortranarray,
    "strided": lambda rows: np.repeat(rows[::-1], 2, axis=1)[::-1, ::2],
    "unaligned": unaligned,
    "lists": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "nullable": lambda rows: pd.DataFrame(rows).astype("Int64"),
    "csr": scipy.sparse.csr_array,
    "csc": scipy.sparse.csc_matrix,
    "coo": lambda rows: scipy.sparse.coo_array(rows.astype(bool)),
    "duplicates": unsorted_with_duplicates,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("rbm", [RBM(5, updates=20, valid=0), BernoulliRBM(5, n_iter=1)])
def test_forms(digits, form, rbm):
    rows = FORMS[form](digits)
    arrays = (
        (rows.data, rows.indices)
        if form == "duplicates"
        else np.asarray(digits if scipy.sparse.issparse(rows) else rows)
    )
    before = pickle.dumps(arrays)
    expected = rbm.set_params(random_state=0).fit(digits).components_
    assert_array_equal(rbm.fit(rows).components_, expected)
    assert_array_equal(rbm.transform(rows), rbm.transform(digits))
    assert np.isfinite(rbm.score_samples(rows)).all()
    assert pickle.dumps(arrays) == before


@pytest.mark.parametrize("rbm", [RBM(2, updates=2, valid=0), BernoulliRBM(2, n_iter=0)])
def test_sparse_rows_that_would_take_800_gigabytes_as_an_array(rbm):
    count, width = 200_000, 1_000_000
    columns = np.random.default_rng(0).integers(width, size=count)
    rows = scipy.sparse.csr_array((np.ones(count), columns, np.arange(count + 1)), (count, width))
    assert rbm.fit(rows).transform(rows).shape == (count, 2)


def test_grey_bytes_are_scaled_with_a_notice(digits):
    grey = (digits * np.linspace(128, 255, 64)).astype(np.uint8)
    with pytest.warns(HarmoniumWarning, match="from 0 to 255"):
        grey[0, 0] = 255
        rbm = RBM(3, updates=5, valid=0).fit(grey)
        assert_array_equal(rbm.transform(grey), rbm.transform(grey / np.float32(255)))


def test_names_are_kept_and_checked(digits):
    frame = pd.DataFrame(digits[:50, 18:21], columns=["a", "b", "c"])
    rbm = RBM(2, updates=5, valid=0).fit(frame)
    assert list(rbm.reconstruct(frame).columns) == ["a", "b", "c"]
    with pytest.raises(ValueError, match="feature names"):
        rbm.transform(frame.rename(columns={"c": "d"}))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[0, 1e300]], "row 1, column 2: the value is infinite"),
        (scipy.sparse.csr_array([[0, 0, np.inf]]), "row 1, column 3: the value is infinite"),
        (pd.DataFrame({"a": [0, 1], "b": [1, 7]}), 'row 2, column "b": 7 is outside 0 to 1'),
        ([0, 1], "2D array"),
        (np.empty((0, 3)), "0 sample"),
        ([[1, "a"], [2, "b"], ["4O", "a"]], 'row 3, column 1: "4O" is not a number'),
        (np.ones((2, 2), complex), "Complex"),
    ],
)
def test_bad_rows(rows, message):
    with pytest.raises(ValueError, match=message):
        RBM().fit(rows)


def test_the_drop_in_refuses_gaps_as_scikit_learns_class_does():
    with pytest.raises(ValueError, match="row 2, column 2: the value is missing or NaN"):
        BernoulliRBM().fit([[0, 1], [1, np.nan]])


@pytest.mark.parametrize("shape", [(4, 16), (4, 16, 1), (1, 4, 16)])
def test_an_array_of_images_is_its_rows_with_their_shape(digits, shape, tmp_path):
    options, images = {"updates": 50, "valid": 0, "random_state": 0}, digits.reshape(-1, *shape)
    stacked = RBM(4, **options).fit(images)
    stacked.save(tmp_path / "stacked")
    RBM(4, image_shape=(4, 16), **options).fit(digits).save(tmp_path / "flat")
    assert (tmp_path / "stacked").read_bytes() == (tmp_path / "flat").read_bytes()
    np.testing.assert_array_equal(stacked.transform(images), stacked.transform(digits))
    np.testing.assert_array_equal(stacked.impute(images[:3]), digits[:3])
