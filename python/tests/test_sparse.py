"""Documents and ratings."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

import harmonium
from harmonium import HarmoniumWarning, RBMRecommender, ReplicatedSoftmax

pytestmark = pytest.mark.filterwarnings("ignore::harmonium.HarmoniumWarning")
TOPICS = [["goal", "match", "team", "coach"], ["oven", "flour", "salt", "crème"]]
TEXTS = [" ".join(np.random.default_rng(row).choice(TOPICS[row % 2], 8)) for row in range(90)]
LABELS = np.arange(90) % 2
QUICK = dict(n_components=4, updates=400, gibbs_steps=3, learning_rate=0.03, random_state=0)


def test_topics_follow_a_vectorizer_in_a_pipeline():
    steps = CountVectorizer(), ReplicatedSoftmax(**QUICK), LogisticRegression()
    assert make_pipeline(*steps).fit(TEXTS[:60], LABELS[:60]).score(TEXTS[60:], LABELS[60:]) == 1
    words = steps[1].top_words(4, vocabulary=steps[0].get_feature_names_out())
    assert sorted(words[0]) in map(sorted, TOPICS)
    assert steps[1].top_words(4, vocabulary=steps[0].vocabulary_) == words
    assert 4 < steps[1].perplexity(steps[0].transform(TEXTS[60:])) < 5.2
    samples = steps[1].sample(5, length=12)
    assert scipy.sparse.issparse(samples)
    assert samples.sum(axis=1).tolist() == [[12]] * 5


def test_features_are_those_of_the_formula_with_log_counts():
    counts = np.random.default_rng(0).poisson(3, size=(40, 7))
    topics = ReplicatedSoftmax(**QUICK, log_counts=True).fit(counts)
    logs = np.round(np.log1p(counts))
    inputs = logs @ topics.components_.T + logs.sum(axis=1)[:, None] * topics.intercept_hidden_
    assert_allclose(topics.transform(counts), 1 / (1 + np.exp(-inputs)), atol=1e-5)
    with pytest.raises(ValueError, match="not tf-idf"):
        topics.transform(counts / 2)


def test_texts_need_no_vectorizer_and_the_file_keeps_the_words(tmp_path):
    topics = clone(ReplicatedSoftmax(**QUICK)).fit(TEXTS)
    topics.save(tmp_path / "topics")
    loaded = harmonium.load(tmp_path / "topics")
    assert isinstance(loaded, ReplicatedSoftmax)
    assert_array_equal(loaded.transform(["Goal, TEAM!", ""]), topics.transform(["team goal", "?"]))
    assert sorted(loaded.top_words(4)[0]) in map(sorted, TOPICS)


@pytest.fixture(scope="module")
def ratings():
    generator = np.random.default_rng(0)
    users, items = np.divmod(generator.permutation(120 * 40), 40)
    is_liked = (users + items) % 2 == 0
    stars = 4.5 * is_liked + 0.5 * generator.integers(2, size=len(users))
    frame = pd.DataFrame({"stars": stars, "movie": items + 100, "user": [f"u{n}" for n in users]})
    return frame[generator.random(len(frame)) < np.where(is_liked, 0.7, 0.15)]


@pytest.fixture(scope="module")
def recommender(ratings):
    return RBMRecommender(8, random_state=0).fit(ratings[200:])


def test_ratings_are_predicted_from_a_frame(recommender, ratings):
    test = ratings[:200]
    guesses, result = recommender.predict(test[["user", "movie"]]), recommender.evaluate(test)
    assert result["rmse"] == pytest.approx(np.sqrt(np.mean((guesses - test["stars"]) ** 2)))
    assert result["rmse"] < result["baseline"]["rmse"] / 2
    assert_allclose(recommender.predict_proba(test) @ recommender.levels_, guesses, atol=1e-5)
    assert_array_equal(pickle.loads(pickle.dumps(recommender)).predict(test), guesses)


def test_lists_have_the_users_own_ids(recommender):
    found = recommender.recommend("u3", 3, titles={n: f"Film {n}" for n in range(200)})
    assert list(found["user"]) == ["u3"] * 3
    assert list(found["item"] % 2) == [1, 1, 1]
    assert list(found["title"]) == [f"Film {n}" for n in found["item"]]
    new = recommender.recommend(n_items=4, ratings=[("eve", n) for n in range(100, 116, 2)])
    assert set(new["user"]) == {"eve"}
    assert set(new["item"]) <= set(range(116, 140, 2))
    with pytest.warns(HarmoniumWarning, match="most popular"):
        assert len(recommender.recommend([7])) == 10


def test_a_saved_model_recommends_in_a_new_process(recommender, tmp_path):
    recommender.save(tmp_path / "m")
    script = "import harmonium; print(harmonium.load('m').recommend('u3')['item'].tolist())"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.strip() == str(recommender.recommend("u3")["item"].tolist())


def test_a_sparse_matrix_keeps_its_stored_zeros_and_an_array_its_whole_ids():
    triples = np.array([[0, 0, 0], [0, 1, 2.5], [1, 1, 0], [1, 2, 5]])
    matrix = scipy.sparse.csr_array((triples[:, 2], triples[:, :2].T.astype(int)))
    first, second = (RBMRecommender(random_state=0).fit(it) for it in (matrix, triples))
    assert list(first.levels_) == [0, 2.5, 5]
    assert first.recommend(0)["item"].tolist() == [2]
    assert_array_equal(first.predict([(0, 2)]), second.predict([(0, 2)]))


def test_times_are_no_ratings_and_ids_keep_their_spelling(tmp_path):
    rows = [(1, "1.1", 1365029107), (1, "1.10", 1365029108), (2, "1.1", 1365029109)]
    RBMRecommender().fit(rows).save(tmp_path / "m")
    loaded = harmonium.load(tmp_path / "m")
    assert (len(loaded.levels_), list(loaded.items_)) == (0, ["1.1", "1.10"])
    assert loaded.recommend(2)[["user", "item"]].to_numpy().tolist() == [[2, "1.10"]]


def test_a_search_tunes_it(ratings):
    search = GridSearchCV(RBMRecommender(8, valid=0, per="user"), {"l2": [0.01, 100]}, cv=KFold(2))
    assert search.fit(ratings[["user", "movie"]], ratings["stars"]).best_params_ == {"l2": 0.01}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.ones((5, 9)), "must be a sparse one"),
        (pd.DataFrame(np.ones((5, 9))), "must be a sparse one"),
        ([("a", "b", 1), (None, "b", 2)], "row 2: the user is missing"),
        ([("a", "b", np.inf)], "rating 1 is infinite"),
    ],
)
def test_bad_ratings_are_refused(rows, message):
    with pytest.raises(ValueError, match=message):
        RBMRecommender().fit(rows)
