"""`BernoulliRBM` against scikit-learn's."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import shift
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import BernoulliRBM as Theirs
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from harmonium import BernoulliRBM, HarmoniumWarning

ARRAYS = ("components_", "intercept_hidden_", "intercept_visible_", "h_samples_")
# scikit-learn exempts its own class from the same two.
BY_PLACE = "score_samples flips a random column, which is drawn by the row's place"
EXEMPT = {
    "check_methods_subset_invariance": BY_PLACE,
    "check_methods_sample_order_invariance": BY_PLACE,
}


@pytest.mark.filterwarnings("ignore::harmonium.HarmoniumWarning")
@parametrize_with_checks([BernoulliRBM(n_iter=5)], expected_failed_checks=lambda _: EXEMPT)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def twin_of(theirs, **options):
    ours = BernoulliRBM(**theirs.get_params(), **options)
    for name in ARRAYS:
        setattr(ours, name, getattr(theirs, name).copy())
    return ours


def test_parameters_and_defaults_are_theirs():
    assert BernoulliRBM().get_params() == {**Theirs().get_params(), "n_jobs": None, "device": "cpu"}
    for method in ("fit", "partial_fit", "transform", "gibbs", "score_samples"):
        ours, theirs = (inspect.signature(getattr(it, method)) for it in (BernoulliRBM, Theirs))
        assert list(ours.parameters) == list(theirs.parameters)


@pytest.mark.parametrize("fitted_on", [np.float32, np.float64, np.int64, np.uint8])
@pytest.mark.parametrize("used_on", [np.float32, np.float64, np.int64, np.uint8])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_dtypes_and_shapes_are_theirs(digits, fitted_on, used_on, method):
    def outputs(rbm):
        getattr(rbm, method)(digits[:30].astype(fitted_on))
        rows = digits[:7].astype(used_on)
        arrays = [rbm.transform(rows), rbm.gibbs(rows), rbm.gibbs(rows[0]), rbm.score_samples(rows)]
        return [(it.dtype, it.shape) for it in arrays + [getattr(rbm, name) for name in ARRAYS]]

    assert outputs(BernoulliRBM(5, n_iter=1)) == outputs(Theirs(5, n_iter=1))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.csc_array])
def test_with_their_weights_features_and_scores_are_theirs(digits, form):
    theirs = Theirs(20, n_iter=3, random_state=1).fit(digits.astype(np.float64))
    rows, ours = form(digits * np.linspace(0.5, 1, 64)), twin_of(theirs)
    assert_allclose(ours.transform(rows), theirs.transform(rows), atol=2e-6)
    assert_allclose(ours.score_samples(rows), theirs.score_samples(rows), atol=2e-3)
    ours.components_[:] = 0
    assert np.ptp(ours.transform(rows), axis=0).max() == 0


def test_a_seed_gives_their_first_weights(digits):
    ours, theirs = (it(7, n_iter=0, random_state=3).fit(digits) for it in (BernoulliRBM, Theirs))
    for name in ARRAYS:
        assert_array_equal(getattr(ours, name), getattr(theirs, name))


def with_certain_chains(digits):
    """A machine whose visible draws are certain, so that no update is left to chance."""
    theirs = Theirs(6, learning_rate=0.3, batch_size=10, n_iter=1, random_state=0)
    theirs.fit(digits[:200].astype(np.float64))
    theirs.intercept_visible_ = np.where(digits[0] > 0, 100.0, -100.0)
    return theirs


def test_an_update_is_theirs_even_outside_0_to_1(digits):
    theirs = with_certain_chains(digits)
    ours, rows = twin_of(theirs), 3 * digits[10:20] - 1
    with pytest.warns(HarmoniumWarning, match="outside 0 to 1") as caught:
        assert ours.partial_fit(rows) is ours
    assert caught[0].filename == __file__
    theirs.partial_fit(rows)
    for name in ARRAYS[:3]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-5)


def test_a_short_batch_counts_as_a_full_one_of_the_same_rows(digits):
    theirs = with_certain_chains(digits)
    ours = twin_of(theirs).partial_fit(digits[10:12])
    theirs.partial_fit(np.tile(digits[10:12], (5, 1)))
    for name in ARRAYS[:3]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-5)


def test_gibbs_has_their_distribution_and_draws_anew(digits):
    theirs = Theirs(10, n_iter=3, random_state=0).fit(digits)
    ours, rows = twin_of(theirs), np.tile(digits[5], (20_000, 1))
    difference = ours.gibbs(rows).mean(axis=0) - theirs.gibbs(rows).mean(axis=0)
    assert np.abs(difference).max() < 5 * np.sqrt(2 * 0.25 / len(rows))
    assert (ours.gibbs(rows) != ours.gibbs(rows)).any()


def test_random_state(digits):
    def weights(random_state, **options):
        return (
            BernoulliRBM(64, n_iter=1, random_state=random_state, **options).fit(digits).components_
        )

    assert_array_equal(weights(1, batch_size=200, n_jobs=1), weights(1, batch_size=200, n_jobs=3))
    assert_array_equal(weights(1), weights(np.random.RandomState(1)))
    assert (weights(1) != weights(2)).any()
    assert (weights(None) != weights(None)).any()


def test_verbose_prints_their_lines_and_changes_nothing(digits, capsys):
    loud, quiet = (BernoulliRBM(4, n_iter=2, random_state=0, verbose=it) for it in (1, 0))
    assert_array_equal(loud.fit(digits).components_, quiet.fit(digits).components_)
    line = r"\[BernoulliRBM\] Iteration \d, pseudo-likelihood = -\d+\.\d\d, time = \d+\.\d\ds\n"
    assert re.fullmatch(line * 2, capsys.readouterr().out)


def test_names_and_pandas_output(digits):
    frame = pd.DataFrame(digits[:50, 18:21], columns=["a", "b", "c"], index=range(7, 57))
    features = BernoulliRBM(2).set_output(transform="pandas").fit_transform(frame)
    assert list(features.columns) == ["bernoullirbm0", "bernoullirbm1"]
    assert features.index.equals(frame.index)


def test_errors(digits):
    for method in ("transform", "gibbs", "score_samples"):
        with pytest.raises(NotFittedError):
            getattr(BernoulliRBM(), method)(digits)
    with pytest.raises(ValueError, match="learning_rate"):
        BernoulliRBM(learning_rate=-1).fit(digits)
    with pytest.raises(ValueError, match="diverged"):
        BernoulliRBM(learning_rate=1e30).fit(digits)
    rbm = BernoulliRBM(3, n_iter=1).fit(digits)
    with pytest.raises(ValueError, match="have 5 columns, and the model has 64"):
        rbm.gibbs(digits[:, :5])
    rbm.h_samples_ = np.zeros((10, 4))
    with pytest.raises(ValueError, match="h_samples_"):
        rbm.partial_fit(digits)
    rbm.intercept_hidden_ = np.zeros(4)
    with pytest.raises(ValueError, match="do not join"):
        rbm.transform(digits)


def test_features_help_a_classifier_as_much_as_theirs():
    images, labels = load_digits(return_X_y=True)
    moves = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]
    rows = np.vstack([shift(images.reshape(-1, 8, 8), (0, *it), order=0) for it in moves]) / 16
    split = train_test_split(rows.reshape(-1, 64), np.tile(labels, 5), random_state=0)

    def accuracy(first_step):
        classifier = LogisticRegression(solver="newton-cholesky", C=6000, tol=1e-3)
        return make_pipeline(first_step, classifier).fit(*split[::2]).score(*split[1::2])

    ours, theirs = (it(100, learning_rate=0.06, random_state=0) for it in (BernoulliRBM, Theirs))
    # Five standard errors of a difference between two such accuracies.
    assert accuracy(ours) > accuracy(theirs) - 5 * np.sqrt(2 * 0.94 * 0.06 / len(split[1]))
