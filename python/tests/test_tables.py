"""Frames of numbers, words and gaps, and the estimators that take them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_wine
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import harmonium
from harmonium import RBM, HarmoniumWarning, RBMClassifier, RBMImputer

pytestmark = pytest.mark.filterwarnings("ignore::harmonium.HarmoniumWarning")
QUICK = dict(n_components=10, updates=1500, learning_rate=0.02, random_state=0)


@parametrize_with_checks([kind(8, updates=300) for kind in (RBM, RBMImputer, RBMClassifier)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def shop():
    generator, count = np.random.default_rng(0), 600
    size = generator.integers(3, size=count)
    frame = {
        "order": np.arange(count),
        "size": pd.Categorical.from_codes(size, [10, 20, 30], ordered=True),
        "box": np.array(["bag", "carton", "crate"])[size],
        "price": (5 + 3 * size + generator.normal(size=count)).astype(np.float32),
        "items": pd.array(np.round(50 + 20 * size + 8 * generator.normal(size=count)), "Int64"),
        "gift": generator.random(count) < 0.3,
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(count) % 50, "D"),
    }
    return pd.DataFrame(frame, index=[f"r{row}" for row in range(count)])


@pytest.fixture(scope="module")
def gaps(shop):
    is_hidden = np.random.default_rng(1).random((len(shop), 4)) < 0.15
    return shop.assign(**shop.iloc[:, 1:5].mask(is_hidden))


@pytest.fixture(scope="module")
def rbm(gaps):
    with pytest.warns(HarmoniumWarning, match="left out as"):
        return RBM(**QUICK).fit(gaps)


def test_frames_come_back_with_their_dtypes(rbm, shop):
    kinds = ["ignore", "categorical", "categorical", "real", "real", "binary", "ignore"]
    assert [column["kind"] for column in rbm.columns_] == kinds
    assert rbm.components_.shape == (10, 9) and (rbm.log_sigma_[:2] < 0).all()
    samples = rbm.sample(300, given={"size": 30, "gift": True})
    assert list(samples) == list(shop)[1:6] and samples["size"].dtype == shop["size"].dtype
    assert [samples[name].dtype.kind for name in ("price", "items", "gift")] == ["f", "i", "b"]
    assert samples["gift"].all() and (samples["box"] == "crate").mean() > 0.85
    assert samples["price"].mean() == pytest.approx(11, abs=0.5)


def test_imputing_changes_only_the_gaps(rbm, shop, gaps):
    before = gaps.copy()
    filled = rbm.impute(gaps)
    assert_frame_equal(gaps, before)
    assert_frame_equal(filled.mask(gaps.isna()), gaps)
    assert filled.notna().all(axis=None) and (filled["box"] == shop["box"]).mean() > 0.98
    assert_frame_equal(rbm.impute(gaps.iloc[::-1, ::-1]), filled.iloc[::-1, ::-1])

    extras = rbm.impute(gaps[:40], draws=3, probabilities=True, interval=0.9)
    assert list(extras.index) == 3 * list(gaps.index[:40]) and extras["draw"].iloc[-1] == 3
    assert_allclose(extras.filter(like="box=").sum(axis=1), 1, atol=1e-5)
    wide = rbm.impute(gaps, interval=0.9)[gaps["price"].isna()]
    is_inside = shop["price"][wide.index].between(wide["price_low"], wide["price_high"])
    assert is_inside.mean() > 0.78


def test_any_column_is_predicted_and_odd_cells_are_named(rbm, shop):
    assert (rbm.predict_column(shop.drop(columns="size"), "size") == shop["size"]).mean() > 0.98
    assert list(rbm.predict_column(shop[:2], 3, interval=0.5)) == [
        "price",
        "price_low",
        "price_high",
    ]
    odd = shop[:3].assign(price=[shop["price"].iloc[0], 400, shop["price"].iloc[2]])
    blamed = rbm.blame(odd)
    assert blamed["log_likelihood"].idxmin() == "r1" and blamed["oddest_column"]["r1"] == "price"
    with pytest.warns(HarmoniumWarning, match='no category "tin"'):
        unseen = rbm.transform(shop[:3].assign(box="tin"))
    assert_array_equal(unseen, rbm.transform(shop[:3].assign(box=None)))


def test_a_saved_model_needs_nothing_from_its_process(rbm, gaps, tmp_path):
    rbm.save(tmp_path / "model")
    for twin in (harmonium.load(tmp_path / "model"), pickle.loads(pickle.dumps(rbm))):
        assert_frame_equal(twin.impute(gaps), rbm.impute(gaps))
        assert twin.score(gaps) == rbm.score(gaps)
        assert set(twin.sample(50)["size"]) == {10, 20, 30}


def test_arrays_lists_and_sequences():
    rows = [["a", 1.5], ["b", 7.25]] * 50
    filled = RBM(column={1: "categorical"}, **QUICK).fit(rows).impute([["a", None], [None, 7.25]])
    assert filled.tolist() == rows[:2]
    family = RBM(**QUICK).fit(["ACGT", "TG-A"] * 50)
    assert family.kind_ == "sequences" and family.impute(["A??T"]) == ["ACGT"]
    assert family.sample(20, given={0: "T"}).count("TG-A") >= 16


def test_the_imputer_beats_the_mean_and_works_in_a_pipeline():
    X, y = load_wine(return_X_y=True)
    is_hidden = np.random.default_rng(0).random(X.shape) < 0.2
    gaps = np.where(is_hidden, np.nan, X)
    ours, theirs = (it.fit_transform(gaps) for it in (RBMImputer(random_state=0), SimpleImputer()))
    assert_array_equal(ours[~is_hidden], X[~is_hidden])
    errors = [np.linalg.norm((filled - X) / X.std(axis=0)) for filled in (ours, theirs)]
    assert errors[0] < 0.85 * errors[1]
    pipeline = make_pipeline(RBMImputer(**QUICK), LinearRegression())
    assert pipeline.fit(gaps, y).score(gaps, y) > 0.8


def test_the_classifier_takes_words_and_gaps_and_gives_the_users_labels(gaps, shop):
    X, y = gaps[["price", "items", "gift"]], shop["box"]
    assert cross_val_score(RBMClassifier(**QUICK), X, y, cv=2).mean() > 0.8
    lookalikes = y.map({"bag": "1", "carton": "yes", "crate": "NA"})
    classifier = RBMClassifier(**QUICK).fit(X, lookalikes)
    assert classifier.score(X, lookalikes) > 0.8
    joint = np.exp(
        [classifier.rbm_.score_samples(X[:9].assign(box=it)) for it in classifier._labels]
    )
    assert_allclose(classifier.predict_proba(X[:9]), (joint / joint.sum(axis=0)).T, atol=1e-4)
