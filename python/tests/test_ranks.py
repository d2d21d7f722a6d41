"""Real ranks under `mpiexec`, held against one process."""

import itertools
import json
import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harmonium import DBN, RBM, RBMClassifier, RBMImputer, ReplicatedSoftmax, load

pytestmark = pytest.mark.filterwarnings("ignore::harmonium.HarmoniumWarning")

BIN = Path(sys.executable).parent
HANG = 200
# Each rank fits its part of each case's rows, and leaves the estimators or the exceptions.
FIT = """
import pickle, warnings
from mpi4py import MPI
comm, results = MPI.COMM_WORLD, []
warnings.simplefilter("ignore")
for estimator, shares in pickle.load(open("cases", "rb")):
    estimator = estimator[comm.rank] if isinstance(estimator, list) else estimator
    rows, weights, *labels = shares[comm.rank]
    try:
        results.append(estimator.set_params(comm=comm).fit(rows, *labels, sample_weight=weights))
    except Exception as error:
        results.append(error)
pickle.dump(results, open(f"rank{comm.rank}", "wb"))
"""


def mpiexec(ranks, folder, *command):
    line = [BIN / "mpiexec", "-n", str(ranks), *command]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=HANG)


def harmonium(ranks, folder, line):
    return mpiexec(ranks, folder, BIN / "harmonium", *line.split(), "--mpi")


def uneven(rows, ranks, weights=None):
    ends = [0, *(len(rows) * np.array({2: [0.7], 3: [0.02, 0.6]}[ranks])).astype(int), len(rows)]
    spans = [slice(*it) for it in itertools.pairwise(ends)]
    return [(rows[it], None if weights is None else weights[it]) for it in spans]


def fit_on_ranks(folder, cases):
    """For each case, what each rank got."""
    ranks = len(cases[0][1])
    (folder / "cases").write_bytes(pickle.dumps(cases))
    run = mpiexec(ranks, folder, sys.executable, "-c", FIT)
    assert run.returncode == 0, run.stderr
    results = [pickle.loads((folder / f"rank{it}").read_bytes()) for it in range(ranks)]
    return list(zip(*results, strict=True))


def one_model(results):
    assert not isinstance(results[0], Exception), results[0]
    assert len({pickle.dumps(it._model) for it in results}) == 1
    return results[0]


def pets(rows):
    """Sorted by kind, so that no rank sees every category, and with gaps in the last rows only."""
    random, kinds = np.random.default_rng(0), np.arange(rows) * 3 // rows
    frame = pd.DataFrame({"pet": np.array(["cat", "dog", "hen"])[kinds], "small": kinds != 1})
    frame["kg"] = random.normal(np.array([4, 9, 2])[kinds], 0.5)
    frame.loc[rows - 20 :, "kg"] = np.nan
    return frame


@pytest.mark.parametrize("ranks", [2, 3])
def test_the_summed_gradient_is_that_of_one_process(ranks, digits, tmp_path):
    """Only the order of the sums differs, since chains keep their draws and rows their batches."""
    real = np.random.default_rng(0).normal(size=(200, 5)).cumsum(axis=1)
    weights = np.linspace(0.1, 3, 200)
    few = {"updates": 6, "batch_size": 7, "valid": 0, "precision": "f32", "random_state": 0}
    cases = [
        (RBM(5, method="exact", **few), digits[:200], None),
        (RBM(5, method="exact", optimizer="adam", sparsity=0.2, **few), digits[:200], weights),
        (RBM(5, method="exact", kind="real", **few), real, None),
        (RBM(40, method="pcd", chains=11, gibbs_steps=3, **few), digits[:200], weights),
        (RBM(5, method="pcd", kind="real", chains=2, **few), real, None),
        (RBM(9, method="jump", **few), pets(90), None),
        (ReplicatedSoftmax(5, method="cd", optimizer="sgd", **few), digits[:200] * 3, None),
        # One row to a batch leaves all ranks but one without any, and so without a chain.
        (RBM(40, method="cd", **few | {"batch_size": 1}), digits[:200], None),
    ]
    results = fit_on_ranks(tmp_path, [(it[0], uneven(it[1], ranks, it[2])) for it in cases])
    for (rbm, rows, weights), fitted in zip(cases, results, strict=True):
        ours, alone = one_model(fitted), rbm.fit(rows, sample_weight=weights)
        for name in ("components_", "intercept_visible_", "intercept_hidden_", "log_sigma_"):
            if getattr(alone, name, None) is not None:
                np.testing.assert_allclose(getattr(ours, name), getattr(alone, name), atol=2e-5)


@pytest.mark.parametrize("ranks", [2, 3])
def test_each_method_reaches_the_likelihood_of_one_process(ranks, digits, tmp_path):
    short = {"updates": 600, "random_state": 0}
    cases = [(RBM(12, method=it, **short), digits) for it in ("pcd", "cd", "pt", "trajectory")]
    cases += [(RBM(6, **short), pets(600)), (DBN((12, 8), **short), digits)]
    results = fit_on_ranks(tmp_path, [(rbm, uneven(rows, ranks)) for rbm, rows in cases])
    for (rbm, rows), fitted in zip(cases, results, strict=True):
        ours, alone = one_model(fitted), rbm.fit(rows)
        gain = alone.score(rows) - alone.evaluate(rows)["baseline"]["log_likelihood"]
        assert ours.columns_ == alone.columns_ and gain > 1
        assert ours.score(rows) == pytest.approx(alone.score(rows), abs=0.1 * gain)


def test_large_shares_are_all_trained_on_though_only_a_sample_is_sent(tmp_path):
    frame = pets(1_500_000).astype({"pet": object})
    frame.loc[1_400_000, ["pet", "kg"]] = "yak", 600.5
    rbm = RBM(6, updates=300, column={"kg": "real"}, random_state=0)
    (fitted,) = fit_on_ranks(tmp_path, [(rbm, uneven(frame, 2))])
    ours, alone, some = one_model(fitted), rbm.fit(frame), frame[::1001]
    assert ours.columns_ == alone.columns_ and "yak" in ours.columns_[0]["categories"]
    assert (ours.settings_["rows"], ours.settings_["valid_rows"]) == (1_499_000, 1000)
    assert ours.score(some) == pytest.approx(alone.score(some), abs=0.15)


def test_a_fault_on_one_rank_is_raised_on_all_and_they_can_go_on(digits, tmp_path):
    rbm, good = RBM(4, updates=5, valid=0), (digits[:50], None)
    cases = [
        (rbm, [good, good, (np.full((5, 64), np.inf), None)]),
        (rbm, [good, (digits[:50, :9], None), good]),
        ([rbm, rbm, RBM(5, updates=5, valid=0)], [good] * 3),
        ([rbm, RBM(4, updates=5, valid=0, callback=int), rbm], [good] * 3),
        (rbm, [good] * 3),
    ]
    infinite, narrow, other, midway, sound = fit_on_ranks(tmp_path, cases)
    assert all("the value is infinite" in str(it) for it in infinite) and "rank 2" in str(
        infinite[0]
    )
    assert all("the same columns" in str(it) and "rank 1" in str(it) for it in narrow)
    assert all("the same options" in str(it) for it in other)
    assert all(isinstance(it, Exception) for it in midway)
    one_model(sound)


def test_imputers_and_classifiers_share_their_faults_and_their_model(tmp_path):
    rows, options = pets(300).sample(frac=1, random_state=0), {"updates": 500, "random_state": 0}
    X, y = rows[["kg", "small"]], rows["pet"]
    first, second = (X[:200], None, y[:200]), (X[200:], None, y[200:])
    cases = [
        (RBMImputer(**options), [first, (np.zeros(5), None)]),
        (RBMClassifier(**options), [first, (X[200:], None, np.full(100, np.nan))]),
        (RBMImputer(**options), uneven(rows, 2)),
        (RBMClassifier(**options), [first, second]),
    ]
    flat, unlabelled, imputers, classifiers = fit_on_ranks(tmp_path, cases)
    assert all("2D array" in str(it) for it in flat)
    assert all("y contains NaN" in str(it) for it in unlabelled)
    for fitted in (imputers, classifiers):
        one_model([it.rbm_ for it in fitted])
    assert (imputers[1].transform(rows.assign(pet=None))["pet"] == y).mean() > 0.9
    assert classifiers[1].score(X, y) > 0.9


@pytest.fixture
def folder(digits, tmp_path):
    np.save(tmp_path / "digits.npy", digits)
    return tmp_path


@pytest.mark.parametrize("ranks", [2, 3])
def test_the_command_speaks_once_and_anneals_as_one_process_does(ranks, folder):
    run = harmonium(ranks, folder, "train digits.npy -o model --hidden 30 --updates 100 --json")
    assert json.loads(run.stdout)["settings"]["rows"] == 1618
    assert run.stderr.count("saved model") == run.stderr.count(f"on each of {ranks} ranks") == 1
    line = "evaluate model digits.npy --ais-chains 101 --ais-steps 300 --json"
    alone = subprocess.check_output([BIN / "harmonium", *line.split()], cwd=folder)
    assert json.loads(harmonium(ranks, folder, line).stdout) == json.loads(alone)


def test_each_rank_may_have_a_file_and_one_bad_file_ends_all(digits, folder):
    for rank, (rows, _) in enumerate(uneven(digits, 3)):
        np.savetxt(folder / f"part{rank}.csv", rows, "%d", ",")
    line = "train part{rank}.csv -o model --hidden 4 --time 1s --valid 0 -q"
    assert harmonium(3, folder, line).returncode == 0
    assert load(folder / "model").settings_["rows"] == len(digits)
    (folder / "part2.csv").write_text("0,1\n0,1\n1\n")
    run = harmonium(3, folder, line)
    assert run.returncode != 0 and run.stderr.count("error:") == 1
    assert "error: rank 2: part2.csv, line 3: there are 1 cells here" in run.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a shell and signals")
def test_after_a_killed_rank_the_run_resumes_to_the_same_model(folder):
    pets(300).to_csv(folder / "pets.csv", index=False)
    train = "train pets.csv --hidden 6 --updates 1500 -q"
    assert harmonium(2, folder, f"{train} -o unbroken").returncode == 0
    script = (
        f"echo $$ > pid$PMI_RANK; exec {BIN}/harmonium {train} -o model --mpi --checkpoint-every 0s"
    )
    with subprocess.Popen([BIN / "mpiexec", "-n", "2", "sh", "-c", script], cwd=folder) as job:
        while not (folder / "model.checkpoint").exists() and job.poll() is None:
            time.sleep(0.01)
        time.sleep(0.1)
        os.kill(int((folder / "pid1").read_text()), signal.SIGKILL)
        assert job.wait(HANG) != 0 and not (folder / "model").exists()
    assert harmonium(2, folder, f"{train} -o model --resume").returncode == 0
    assert (folder / "model").read_bytes() == (folder / "unbroken").read_bytes()
