"""Stacks, the networks that are made of them, and their ONNX files."""

import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks

import harmonium
from harmonium import DBN, RBM, DBNClassifier, DBNRegressor, DeepAutoencoder, ReplicatedSoftmax

pytestmark = pytest.mark.filterwarnings("ignore::harmonium.HarmoniumWarning")
QUICK = dict(pretraining={"updates": 1500, "gibbs_steps": 1}, updates=500, random_state=0)
NETWORKS = DBNClassifier, DBNRegressor, DeepAutoencoder


@parametrize_with_checks([DBN((8, 4), updates=200), *(it((16, 8), **QUICK) for it in NETWORKS)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_stack_is_its_layers_and_its_likelihood_a_bound(digits, tmp_path):
    DBN((20, 10), updates=1500, random_state=0).fit(digits).save(tmp_path / "m")
    dbn = harmonium.load(tmp_path / "m")
    first, second = dbn.layers_
    assert (type(dbn), dbn.n_components) == (DBN, (20, 10))
    assert_array_equal(dbn.transform_to(digits, 1), first.transform(digits))
    assert_array_equal(dbn.transform(digits), second.transform(first.transform(digits)))
    result = dbn.evaluate(digits)
    assert result["log_likelihood_bound"] == pytest.approx(dbn.score(digits))
    assert result["log_likelihood_bound"] > result["baseline"]["log_likelihood"] + 2
    assert np.abs(dbn.sample(2000).mean(axis=0) - digits.mean(axis=0)).max() < 0.15


def test_few_labels_go_with_many_rows_or_with_a_fitted_model(digits, tmp_path):
    labels = np.array(list("abcdefghij"))[load_digits().target]
    options = QUICK | {"pretraining": {"updates": 2000}}
    first = DBNClassifier((60,), **options).fit(digits[:200], labels[:200], unlabeled=digits)
    second = DBNClassifier(**options).fit(digits[:200], labels[:200], unlabeled=first.dbn_)
    assert first.dbn_.settings_["rows"] > 1500
    assert first.score(digits[200:], labels[200:]) > 0.7
    second.save(tmp_path / "m")
    loaded = harmonium.load(tmp_path / "m")
    assert_array_equal(loaded.predict_proba(digits), first.predict_proba(digits))
    assert loaded.evaluate(digits, labels)["error_rate"] == pytest.approx(
        1 - first.score(digits, labels)
    )


@pytest.mark.parametrize(("labels", "message"), [([0, 1], "2 labels"), ([1] * 1797, "one class")])
def test_bad_labels_are_refused_before_pretraining(digits, labels, message):
    classifier = DBNClassifier(pretraining={"updates": 10**12})
    with pytest.raises(ValueError, match=message):
        classifier.fit(digits, labels)


def test_an_autoencoder_beats_principal_components(digits):
    codec = DeepAutoencoder((64, 3), **QUICK | {"updates": 1500}).fit(digits[:1500])
    linear, test = PCA(3).fit(digits[:1500]), digits[1500:]
    ours, theirs = (
        np.sum((it.inverse_transform(it.transform(test)) - test) ** 2) for it in (codec, linear)
    )
    assert ours < 0.9 * theirs
    assert codec.score(test) == pytest.approx(-ours / len(test), rel=1e-4)


def exported(estimator, rows, tmp_path):
    estimator.export(tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert len(json.loads(session.get_modelmeta().custom_metadata_map["columns"])) == rows.shape[1]
    return session.run(None, {"input": np.asarray(rows, np.float32)})


def mixed_numbers():
    generator = np.random.default_rng(0)
    columns = {
        "id": np.arange(400),
        "real": 1000 + generator.normal(size=400),
        "skewed": np.exp(2 * generator.normal(size=400)),
        "code": generator.choice([30, 5, 10], 400),
        "flag": generator.choice([7, 2], 400),
        "constant": np.ones(400),
    }
    return pd.DataFrame(columns).astype(np.float32)


@pytest.mark.parametrize(
    ("estimator", "rows"),
    [
        (DBN((8, 3), top_units="gaussian", updates=200), mixed_numbers()),
        (DBN((8, 3), kind="real", updates=2000), load_wine().data),
        (RBM(8, updates=200), (load_digits().data * 255 // 16).astype(np.uint8)),
        (ReplicatedSoftmax(4, log_counts=True, updates=20), load_digits().data),
        (DeepAutoencoder((8, 2), **QUICK), mixed_numbers()),
    ],
)
def test_onnx_gives_the_same_features(estimator, rows, tmp_path):
    features = estimator.set_params(random_state=0).fit(rows).transform(rows)
    assert features.std() > 0.01
    assert_allclose(exported(estimator, rows, tmp_path)[0], features, atol=2e-4)


@pytest.mark.parametrize("classes", [[-3, 10, 7], ["ä", "b", "1"]])
def test_onnx_gives_the_same_labels(classes, tmp_path):
    rows, codes = load_wine(return_X_y=True)
    classifier = DBNClassifier((12, 8), **QUICK).fit(rows, np.array(classes)[codes])
    labels, probabilities = exported(classifier, rows, tmp_path)
    assert labels.tolist() == classifier.predict(rows).tolist()
    assert_allclose(np.sort(probabilities), np.sort(classifier.predict_proba(rows)), atol=1e-4)


def test_onnx_gives_the_same_numbers_without_the_target_column(tmp_path):
    rows = mixed_numbers()
    rows.to_csv(tmp_path / "rows.csv", index=False)
    DBN((8, 4), updates=200, random_state=0).fit(rows).save(tmp_path / "stack")
    for target in ("real", "code"):
        command = ["finetune", tmp_path / "stack", tmp_path / "rows.csv", "-o", tmp_path / "net"]
        words = [
            "harmonium",
            *map(str, command),
            "--target",
            target,
            "--regressor",
            "--updates=200",
        ]
        assert harmonium._native.run_command(words, object) == 0
        regressor, inputs = harmonium.load(tmp_path / "net"), rows.drop(columns=target)
        assert_allclose(
            exported(regressor, inputs, tmp_path)[0][:, 0], regressor.predict(inputs), atol=1e-3
        )
