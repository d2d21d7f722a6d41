"""`RBM` against brute force, and as scikit-learn's tools use it."""

import copy
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logsumexp
from sklearn import clone, neural_network
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

import harmonium
from harmonium import RBM, BernoulliRBM, HarmoniumWarning


def states(units):
    return np.array(list(itertools.product([0.0, 1.0], repeat=units)))


def test_quantities_match_enumeration():
    generator = np.random.default_rng(0)
    W, b, c = (generator.normal(size=shape) for shape in [(5, 3), 5, 3])
    rbm, V, H = RBM.from_parameters(W, b, c, random_state=0), states(5), states(3)
    energy = -(V @ b)[:, None] - H @ c - V @ W @ H.T
    free, log_z = -logsumexp(-energy, axis=1), logsumexp(-energy)
    posterior = np.exp(free[:, None] - energy)
    neighbours = np.arange(32)[:, None] ^ (1 << np.arange(5))
    for found, expected in [
        (rbm.energy(V, np.tile(H[5], (32, 1))), energy[:, 5]),
        (rbm.free_energy(V), free),
        (rbm.expected_energy(V), (posterior * energy).sum(axis=1)),
        (rbm.entropy(V), -(posterior * np.log(posterior)).sum(axis=1)),
        (rbm.expert_shares(V).sum(axis=1), -free - V @ b),
        (rbm.transform(V), posterior @ H),
        (rbm.inverse_transform(H), expit(H @ W.T + b)),
        (rbm.reconstruct(V), expit(posterior @ H @ W.T + b)),
        (rbm.log_z(), log_z),
        (rbm.score_samples(V), -free - log_z),
        (rbm.score(V), np.mean(-free - log_z)),
        (rbm.pseudo_log_likelihood(V), np.log(expit(free[neighbours] - free[:, None])).sum(axis=1)),
        (rbm.components_, W.T),
        (rbm.intercept_visible_, b),
        (rbm.intercept_hidden_, c),
    ]:
        assert_allclose(found, expected, atol=1e-5)

    count = 20_000
    for draws, means in [
        (rbm.sample(count, gibbs_steps=5), np.exp(-free - log_z) @ V),
        (rbm.sample_hidden(np.tile(V[9], (count, 1))), posterior[9] @ H),
        (rbm.sample_visible(np.tile(H[3], (count, 1))), expit(H[3] @ W.T + b)),
        (rbm.gibbs(np.tile(V[9], (count, 1))), posterior[9] @ expit(H @ W.T + b)),
    ]:
        assert_allclose(draws.mean(axis=0), means, atol=5 * 0.5 / np.sqrt(count))


def test_cd_bias_matches_the_transition_matrix():
    generator = np.random.default_rng(1)
    W, b, c = (generator.normal(size=shape) for shape in [(3, 2), 3, 2])
    V, H, rows = states(3), states(2), [1, 1, 6]
    joint = np.exp((V @ b)[:, None] + H @ c + V @ W @ H.T)
    sweep = (joint / joint.sum(axis=1, keepdims=True)) @ (joint / joint.sum(axis=0)).T
    means = expit(V @ W + c)
    statistics = np.hstack([(V[:, :, None] * means[:, None]).reshape(8, 6), V, means])
    data, model = np.bincount(rows, minlength=8) / 3, joint.sum(axis=1) / joint.sum()
    found = RBM.from_parameters(W, b, c).cd_bias(V[rows], 2)
    assert_allclose(found["gradient"], (data - model) @ statistics, atol=1e-6)
    assert_allclose(found["expectation"], (data - data @ sweep @ sweep) @ statistics, atol=1e-6)
    assert np.abs(found["bias"]).max() <= found["bound"]


def test_a_poor_model_gets_a_warning(digits):
    with pytest.warns(HarmoniumWarning, match="no better than independent columns"):
        RBM(4, updates=300, l1=1.0, random_state=0).fit(digits)


def test_draws_are_new_unless_seeded(small_rbm, digits):
    assert (small_rbm.gibbs(digits) != small_rbm.gibbs(digits)).any()
    assert_array_equal(small_rbm.sample(9, random_state=1), small_rbm.sample(9, random_state=1))
    twins = [RBM(3, updates=5, valid=0, random_state=4).fit(digits) for _ in range(2)]
    assert_array_equal(twins[0].sample(9), twins[1].sample(9))


def test_fit_records_what_it_did(small_rbm):
    assert (small_rbm.settings_["updates"], small_rbm.settings_["valid_rows"]) == (500, 179)
    assert small_rbm.learning_curve_[-1]["updates"] == 500
    result = small_rbm.evaluation_
    assert result["log_likelihood"] > result["baseline"]["log_likelihood"] + 1
    assert list(small_rbm.get_feature_names_out()) == [f"rbm{unit}" for unit in range(8)]
    with pytest.raises(ValueError, match="read-only"):
        small_rbm.components_[0] = 0


def test_every_option_reaches_the_library(digits):
    options = dict(updates=7, method="pcd", gibbs_steps=2, chains=9, batch_size=11, centering=False)
    options.update(optimizer="sgd", learning_rate=0.03, schedule="cosine", momentum=0.5, l1=0.001)
    options.update(l2=0.0, sparsity=0.2, sparsity_cost=0.3, precision="f32")
    with pytest.warns(HarmoniumWarning):
        rbm = RBM(np.int64(5), range=[0, 2], valid=digits[:13], random_state=6, **options).fit(
            digits
        )
    assert options.items() <= rbm.settings_.items()
    assert [rbm.settings_[key] for key in ("hidden", "rows", "valid_rows", "seed")] == [
        5,
        1797,
        13,
        6,
    ]
    assert set(np.unique(rbm.sample(5))) == {0, 2}


def test_a_callback_sees_each_epoch_and_can_stop(digits):
    seen = []

    def callback(rbm):
        seen.append((rbm.settings_["updates_made"], rbm.score(digits)))
        return len(seen) == 3

    options = dict(n_components=4, epochs=5, valid=0, random_state=0)
    stopped = RBM(callback=callback, **options).fit(digits)
    assert [updates for updates, _ in seen] == [18, 36, 54]
    assert stopped.score(digits) == seen[-1][1]
    watched = RBM(callback=lambda rbm: None, **options).fit(digits)
    assert_array_equal(watched.components_, RBM(**options).fit(digits).components_)
    with pytest.raises(ZeroDivisionError):
        RBM(updates=50, callback=lambda rbm: 1 / 0).fit(digits)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_partial_fit_learns_from_a_stream_and_survives_pickling(digits, optimizer):
    rbm = RBM(12, optimizer=optimizer, random_state=0)
    for _ in range(100):
        for chunk in np.array_split(digits[:1500], 3):
            assert rbm.partial_fit(chunk) is rbm
    assert (rbm.settings_["updates"], rbm.settings_["rows"]) == (1500, 150_000)
    result, means = rbm.evaluate(digits[1500:]), (100 * digits[:1500].sum(axis=0) + 0.5) / 150_001
    baseline = np.log(np.where(digits[1500:], means, 1 - means)).sum(axis=1).mean()
    assert result["baseline"]["log_likelihood"] == pytest.approx(baseline, abs=0.01)
    assert result["log_likelihood"] > baseline + 2
    twin = pickle.loads(pickle.dumps(rbm))
    assert_array_equal(twin.partial_fit(digits).components_, rbm.partial_fit(digits).components_)


def test_partial_fit_goes_on_from_any_model(small_rbm, digits):
    rbm = copy.deepcopy(small_rbm).set_params(updates=1).partial_fit(digits[:3])
    assert 0 < np.abs(rbm.components_ - small_rbm.components_).max() < 0.1
    assert rbm.log_z() != small_rbm.log_z()
    with pytest.raises(ValueError, match="cannot change"):
        rbm.set_params(n_components=9).partial_fit(digits)


@pytest.mark.parametrize("kind", [neural_network.BernoulliRBM, BernoulliRBM])
def test_from_sklearn(digits, kind):
    frame = pd.DataFrame(digits).add_prefix("pixel")
    source = kind(10, n_iter=2, random_state=0).fit(frame)
    rbm = RBM.from_sklearn(source)
    assert_allclose(rbm.transform(frame), source.transform(frame), atol=2e-6)
    assert list(rbm.sample(2).columns) == list(frame.columns)
    with pytest.raises(NotFittedError):
        RBM.from_sklearn(kind())


def test_copies_and_files_give_the_same_results(small_rbm, digits, tmp_path):
    small_rbm.save(tmp_path / "model")
    for twin in (pickle.loads(pickle.dumps(small_rbm)), harmonium.load(tmp_path / "model")):
        assert twin.evaluate(digits) == small_rbm.evaluate(digits)
        assert (twin.settings_, twin.learning_curve_) == (
            small_rbm.settings_,
            small_rbm.learning_curve_,
        )
    assert_array_equal(clone(small_rbm).fit(digits).components_, small_rbm.components_)


@pytest.mark.parametrize("rbm", [RBM(updates=1000, valid=0), BernoulliRBM(n_iter=10)])
def test_a_parallel_search_over_a_pipeline_picks_the_larger_model(digits, rbm):
    pipeline = Pipeline([("rbm", rbm), ("classifier", LogisticRegression(max_iter=1000))])
    grid = {"rbm__n_components": [2, 32], "rbm__random_state": [0]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise")
    search.fit(digits, load_digits().target)
    assert search.best_params_["rbm__n_components"] == 32
    assert search.best_score_ > 0.7


def test_a_search_without_labels_goes_by_likelihood(digits):
    rbm = RBM(updates=1000, valid=0, random_state=0)
    search = GridSearchCV(rbm, {"n_components": [1, 12]}, cv=2, error_score="raise").fit(digits)
    assert search.best_params_ == {"n_components": 12}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("n_components", -1, "n_components must be a whole number"),
        ("n_components", 0, "hidden units must be from 1"),
        ("epochs", 1.5, "epochs must be a whole number"),
        ("learning_rate", "fast", "learning_rate must be a number"),
        ("method", "sgd", "method: unknown value `sgd`"),
        ("precision", 16, "precision must be a string"),
        ("range", (1,), "range must be two numbers"),
        ("image_shape", (3, 3), "do not have 64 pixels"),
        ("image_shape", -8, "image_shape must be"),
        ("valid", 2, "share of validation rows"),
        ("random_state", -1, "random_state"),
        ("n_jobs", 0, "n_jobs"),
        ("verbose", "yes", "verbose"),
        ("device", "tpu", "device"),
        ("kind", "sound", "kind"),
        ("time", -1, "time must be"),
        ("resume", True, "resume needs"),
        ("checkpoint", 3, "checkpoint must be"),
        ("callback", 3, "callback"),
    ],
)
def test_a_bad_option_is_a_value_error_that_names_it(digits, name, value, message):
    rbm = RBM(**{name: value})
    with pytest.raises(ValueError, match=message):
        rbm.fit(digits)
    with pytest.raises(NotFittedError):
        rbm.transform(digits)


def test_unfitted_models_and_bad_files(small_rbm, digits, tmp_path):
    for method in ("score", "gibbs", "inverse_transform", "sample_visible", "evaluate"):
        with pytest.raises(NotFittedError):
            getattr(RBM(), method)(digits)
    assert not hasattr(RBM(), "components_")
    with pytest.raises(FileNotFoundError, match="absent"):
        harmonium.load(tmp_path / "absent")
    with pytest.raises(OSError, match="does not exist"):
        small_rbm.save(tmp_path / "absent" / "model")
    (tmp_path / "text").write_text("not a model at all")
    with pytest.raises(ValueError, match="not a model file"):
        harmonium.load(tmp_path / "text")
    with pytest.raises(ValueError, match="do not join"):
        RBM.from_parameters(np.zeros((2, 3)), np.zeros(3), np.zeros(2))
