"""The faults that users of RBMs run into, each on the small input that brings it out."""

import itertools
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.special import logsumexp

from harmonium import (
    RBM,
    BernoulliRBM,
    DBNClassifier,
    HarmoniumWarning,
    RBMRecommender,
    ReplicatedSoftmax,
)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def said():
    """All that the test has been warned of so far."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", HarmoniumWarning)
        yield lambda: "\n".join(str(it.message) for it in caught)


def fit(rows, hidden=8, updates=500, **options):
    return RBM(hidden, updates=updates, random_state=0, **options).fit(rows)


def two_kinds(random, rows, columns, flips=0.05):
    kinds = np.arange(rows) % 2
    return (kinds[:, None] == np.arange(columns) % 2) ^ (random.random((rows, columns)) < flips)


def assert_tells_apart(features, kinds):
    assert np.abs(features[kinds].mean(axis=0) - features[~kinds].mean(axis=0)).max() > 0.5


class TestNothingIsInfinite:
    def test_a_huge_input_to_a_hidden_unit(self):
        rbm = RBM.from_parameters([[500.0, -500.0]], [0.0], [0.0, 0.0])
        np.testing.assert_allclose(rbm.transform([[1]]), [[1, 0]], atol=1e-20)
        np.testing.assert_allclose(rbm.free_energy([[1]]), [-500])
        np.testing.assert_allclose(rbm.score_samples([[0], [1]]), [np.log(4) - 500, 0], atol=1e-4)

    def test_learned_spreads_of_unscaled_and_constant_columns(self, random):
        rows = random.normal([1e6, 5, 7], [1e5, 1e-9, 0], (200, 3))
        rows[0, 1] = 6
        rbm = fit(rows, kind="real")
        assert np.isfinite(rbm.score_samples(rows)).all() and np.isfinite(rbm.log_sigma_).all()
        assert rbm.sample(500)[:, 0].mean() == pytest.approx(1e6, rel=0.05)

    def test_a_category_that_is_never_used(self):
        frame = pd.DataFrame(
            {"a": pd.Categorical(["x", "y"] * 50, ["x", "y", "z"]), "b": [0, 1] * 50}
        )
        rbm = fit(frame)
        assert np.isfinite(rbm.score(frame)) and set(rbm.sample(100).a) == {"x", "y"}

    def test_a_long_document_and_an_empty_one(self, random):
        counts = random.poisson(0.5, (100, 20))
        counts[0], counts[1] = 250, 0
        topics = ReplicatedSoftmax(4, updates=300, random_state=0).fit(counts)
        assert np.isfinite(topics.transform(counts)).all()
        assert topics.perplexity(counts) == pytest.approx(20, rel=0.1)

    def test_a_rate_far_too_high(self, random, said):
        rows = two_kinds(random, 200, 12)
        rbm = fit(rows, learning_rate=300, l2=0.01)
        assert np.isfinite(rbm.components_).all() and np.isfinite(rbm.score(rows))
        assert "diverged" in said() and "lower the learning rate (300)" in said()


class TestSomethingIsLearnedOrSaid:
    def test_very_sparse_rows(self, random):
        kinds = np.arange(1000) % 2 == 1
        columns = random.integers(0, 100, (1000, 10)) + 10_000 * kinds[:, None]
        places = np.repeat(np.arange(1000), 10), columns.ravel()
        rows = scipy.sparse.csr_matrix((np.ones(10_000), places), (1000, 20_000)) > 0
        assert_tells_apart(fit(rows, updates=1000, valid=0, gibbs_steps=1).transform(rows), kinds)

    def test_measurements_in_the_thousands(self, random):
        kinds = np.arange(300) % 2 == 1
        rows = random.normal(5000 + 2000 * kinds[:, None], 300, (300, 5))
        assert_tells_apart(fit(rows).transform(rows), kinds)

    def test_two_rows(self):
        rows = np.array([[100.0] * 4, [200.0] * 4])
        assert_tells_apart(fit(rows).transform(rows), np.array([False, True]))

    def test_a_rare_class_under_a_stack(self, random):
        rows, is_rare = two_kinds(random, 1000, 20), np.arange(1000) < 30
        rows[is_rare, :10] = True
        network = DBNClassifier((20, 20, 20), pretraining={"updates": 500}, random_state=0)
        assert network.fit(rows, is_rare).predict(rows[is_rare]).mean() > 0.8

    def test_noise_and_dead_units(self, random, said):
        fit(random.random((3000, 30)) < 0.5)
        assert "independent columns" in said()
        fit(two_kinds(random, 300, 30), learning_rate=100, l2=0, centering=False)
        assert "dead (always off)" in said()


class TestAwkwardShapes:
    @pytest.mark.parametrize(
        ("rows", "columns", "hidden"),
        [(13, 7, 3), (4, 65, 129), (1, 129, 7), (30, 1, 2), (30, 7, 1)],
    )
    @pytest.mark.parametrize("make", [BernoulliRBM, RBM])
    def test_features_are_those_of_the_formula(self, random, make, rows, columns, hidden):
        data = two_kinds(random, rows, columns)
        data[-1] = rows == 1
        rbm = make(n_components=hidden, batch_size=10, random_state=0)
        rbm.set_params(**{"updates": 50} if make is RBM else {}).fit(data)
        inputs = data @ rbm.components_.T + rbm.intercept_hidden_
        np.testing.assert_allclose(rbm.transform(data), 1 / (1 + np.exp(-inputs)), atol=1e-5)

    def test_a_short_batch_does_not_bias_the_means(self):
        rows = (np.arange(13) < 9)[:, None].repeat(2, axis=1)
        rbm = fit(rows, 2, 20_000, batch_size=10, learning_rate=0.05, method="exact")
        states = list(itertools.product([0, 1], repeat=2))
        np.testing.assert_allclose(np.exp(rbm.score_samples(states)) @ states, 9 / 13, atol=0.01)

    def test_a_user_without_ratings(self):
        ratings = [[user, item, 2 + item % 3] for user in range(20) for item in range(6)]
        model = RBMRecommender(updates=50, random_state=0).fit([*ratings, [99, 0, np.nan]])
        assert model.predict([[99, 0]]) < model.predict([[99, 2]])


class TestTheWrongKindOfData:
    def test_grey_levels_and_spins_are_read_and_said(self, random, said):
        bits = two_kinds(random, 100, 8)
        for rows in (bits.astype(np.uint8) * 255, 2 * bits.astype(int) - 1):
            np.testing.assert_array_equal(fit(rows).components_, fit(bits).components_)
        assert "from 0 to 255 are read as 0 to 1" in said() and "from -1 to 1" in said()

    def test_codes_are_categories_and_no_binary_values(self, random):
        codes = random.integers(1, 6, (100, 3))
        assert {it["kind"] for it in fit(codes).columns_} == {"categorical"}
        with pytest.raises(ValueError, match=r"column \d: \d is outside 0 to 1(.|\n)*--range 1,5"):
            fit(codes, kind="binary")

    def test_ids_new_categories_and_another_order(self, random, said):
        frame = pd.DataFrame({"id": range(60), "name": [f"n{it}" for it in range(60)]})
        frame = frame.assign(pet=["cat", "dog", "hen"] * 20, kg=random.normal(4, 1, 60))
        rbm = fit(frame)
        assert 'left out as ids: "id", "name"' in said()
        np.testing.assert_array_equal(rbm.transform(frame.iloc[:, ::-1]), rbm.transform(frame))
        new, gap = (rbm.transform(frame.assign(pet=it)) for it in ("lynx", None))
        np.testing.assert_array_equal(new, gap)
        assert 'column "pet": the model has no category "lynx"' in said()


class TestMeasuresDoNotMislead:
    def test_each_figure_is_what_its_name_says(self, random):
        rows = two_kinds(random, 200, 8)
        rbm = fit(rows, valid=0)
        result, states = rbm.evaluate(rows), list(itertools.product([0, 1], repeat=8))
        exact = -rbm.free_energy(rows).mean() - logsumexp(-rbm.free_energy(states))
        assert result["log_likelihood"] == pytest.approx(exact, abs=1e-4) == rbm.score(rows)
        assert result["pseudo_log_likelihood"] > result["log_likelihood"] + 0.3
        assert result["baseline"]["log_likelihood"] == pytest.approx(-8 * np.log(2), abs=0.02)

    def test_fifty_rows_learned_by_heart(self, random, said):
        fit(random.random((55, 40)) < 0.5, 60, 3000)
        assert "overfitting" in said()


class TestNothingLeaks:
    def test_held_out_ratings_do_not_help_each_other(self, random):
        ratings = np.column_stack(
            [np.arange(600) // 20, np.arange(600) % 20, random.integers(1, 6, 600)]
        )
        train, test = np.split(random.permutation(ratings), [400])
        model = RBMRecommender(updates=200, random_state=0).fit(train)
        alone = np.concatenate([model.predict([pair]) for pair in test[:, :2]])
        rmse = np.sqrt(np.mean((alone - test[:, 2]) ** 2))
        assert model.evaluate(test)["rmse"] == pytest.approx(rmse, rel=1e-5) and rmse > 1.25

    def test_features_do_not_depend_on_the_other_rows(self, random):
        rows = random.normal(50, 10, (100, 4))
        rows[0, 1] = np.nan
        rbm = fit(rows)
        np.testing.assert_allclose(rbm.transform(rows[:2]), rbm.transform(rows)[:2], atol=1e-6)


class TestSamplesAreNoNoise:
    def test_real_values_in_a_narrow_range(self, random):
        rows = random.normal(0.5, 0.02, (500, 3))
        np.testing.assert_allclose(fit(rows, kind="real").sample(1000).std(axis=0), 0.02, rtol=0.15)

    def test_each_column_gets_one_of_its_categories(self):
        frame = pd.DataFrame({"a": list("xyz") * 50, "b": list("pqr") * 50})
        samples = fit(frame, updates=2000).sample(300)
        assert (samples.a + samples.b).isin(["xp", "yq", "zr"]).mean() > 0.9

    def test_separate_modes_keep_their_shares(self, random):
        is_common = np.arange(2000) % 5 > 0
        rows = is_common[:, None] ^ (random.random((2000, 40)) < 0.05)
        shares = RBM(random_state=0).fit(rows).sample(1000).mean(axis=1)
        assert np.mean(np.abs(shares - 0.5) > 0.3) > 0.98
        assert np.mean(shares > 0.5) == pytest.approx(0.8, abs=0.07)


class TestMemoryFollowsTheEntries:
    def test_ratings_that_would_take_ten_gigabytes_as_an_array(self):
        places = np.arange(100_000) // 2, (np.arange(100_000) + 1) // 2
        ratings = scipy.sparse.coo_matrix((1.0 + np.arange(100_000) % 5, places))
        model = RBMRecommender(2, updates=2, valid=0, per="user", random_state=0).fit(ratings)
        assert 1 <= model.predict([[0, 1]]) <= 5

    def test_one_large_index(self):
        rows = scipy.sparse.csr_matrix(([1, 1], ([0, 1], [0, 2**31 - 2])))
        with pytest.raises(ValueError, match="more than 4194304 columns"):
            fit(rows)


def test_a_model_file_is_whole(random, tmp_path):
    frame = pd.DataFrame(
        {"pet": ["cat", "dog"] * 50, "grams": random.normal([4000, 9000] * 50, 99)}
    )
    fit(frame, updates=2000).save(tmp_path / "table")
    texts = ["cat dog", "cat hen"] * 20
    ReplicatedSoftmax(2, updates=10, random_state=0).fit(texts).save(tmp_path / "words")
    ratings = [(f"u{it % 7}", f"film {it % 5}", it % 3) for it in range(30)]
    RBMRecommender(updates=10, random_state=0).fit(ratings).save(tmp_path / "stars")
    for line, stdin, part in [
        ("predict table - --target pet", "grams\n9000.5\n", "\ndog\n"),
        ("info words", "", "hen"),
        ("recommend stars --user u6", "", "u6,1,film 4"),
    ]:
        command = [sys.executable, "-m", "harmonium", *line.split()]
        assert part in subprocess.check_output(command, input=stdin, cwd=tmp_path, text=True)
