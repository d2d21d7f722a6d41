"""Signals, threads, forks, progress and the command."""

import doctest
import json
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import harmonium
from harmonium import RBM, BernoulliRBM

FOREVER = 10**12


def interrupt_soon():
    """The timer needs the GIL to fire, so a fit that held it would never end."""
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()


@pytest.mark.parametrize(
    "rbm",
    [
        BernoulliRBM(n_iter=FOREVER),
        RBM(updates=FOREVER),
        RBM(2000, gibbs_steps=10**6, updates=5),
    ],
)
def test_ctrl_c_stops_a_fit(digits, rbm):
    interrupt_soon()
    with pytest.raises(KeyboardInterrupt):
        rbm.fit(digits)
    assert np.isfinite(rbm.transform(digits)).all()


def test_ctrl_c_stops_other_long_jobs(small_rbm):
    for job in (
        lambda: small_rbm.sample(100, gibbs_steps=10**9),
        lambda: small_rbm.log_z(ais_steps=10**7, ais_chains=1000),
    ):
        interrupt_soon()
        with pytest.raises(KeyboardInterrupt):
            job()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_fit_resumes_to_the_same_model(digits, tmp_path, number):
    def interrupt(rbm):
        if rbm.settings_["updates_made"] > 200:
            signal.raise_signal(number)

    options = dict(n_components=30, updates=600, random_state=1, checkpoint=tmp_path / "state")
    with pytest.raises((KeyboardInterrupt, SystemExit)):
        RBM(callback=interrupt, **options).fit(digits)
    with pytest.raises(ValueError, match="other rows"):
        RBM(resume=True, **options).fit(digits[1:])
    resumed, unbroken = RBM(resume=True, **options).fit(digits), RBM(**options).fit(digits)
    assert_array_equal(resumed.components_, unbroken.components_)
    assert resumed.learning_curve_ == unbroken.learning_curve_
    assert not options["checkpoint"].exists()


def go_on(rbm, rows):
    return rbm.partial_fit(rows).components_


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("kind", [RBM, BernoulliRBM])
def test_a_forked_child_goes_on_after_threads_have_run(digits, kind):
    rbm = kind(300, n_jobs=2, random_state=0).partial_fit(digits)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        in_child = pool.apply_async(go_on, (rbm, digits)).get(timeout=120)
    assert_array_equal(in_child, go_on(rbm, digits))


@pytest.mark.parametrize(
    ("verbose", "is_notebook", "expected"),
    [("auto", False, ""), (0, True, ""), (1, False, "training: "), ("auto", True, "\rtraining [")],
)
def test_progress(digits, capsys, monkeypatch, verbose, is_notebook, expected):
    if is_notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    threading.Timer(2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        RBM(updates=FOREVER, verbose=verbose).fit(digits)
    shown = capsys.readouterr().err
    assert shown.startswith(expected) if expected else shown == ""


def command(*arguments):
    program = Path(sysconfig.get_path("scripts")) / "harmonium"
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)


def test_both_fronts_make_the_same_file_and_open_each_others(digits, tmp_path):
    data, theirs, ours = (tmp_path / name for name in ("rows.csv", "command", "python"))
    frame = pd.DataFrame(digits).add_prefix("pixel")
    frame.to_csv(data, index=False)
    command("train", data, "-o", theirs, "--hidden", 10, "--updates", 500, "--seed", 3)
    RBM(10, updates=500, random_state=3).fit(frame).save(ours)
    assert ours.read_bytes() == theirs.read_bytes()
    result = json.loads(command("evaluate", ours, data, "--json").stdout)
    assert result == harmonium.load(theirs).evaluate(frame)


def test_the_commands_exit_status():
    assert command("--version").stdout == f"harmonium {harmonium.__version__}\n"
    assert [command("info", "absent").returncode, command("info").returncode] == [1, 2]


@pytest.mark.parametrize(
    "name", [it for it in harmonium.__all__ if re.search("RBM|DBN|Soft|Deep|Report", it)]
)
def test_docstring_examples(name):
    outcome = doctest.testmod(sys.modules[getattr(harmonium, name).__module__])
    assert outcome.attempted > 0
    assert outcome.failed == 0


@pytest.mark.parametrize("name", ["contrastive_divergence.py", "deep_digits.py"])
def test_an_example_draws_its_picture(name, tmp_path):
    example = Path(__file__).parents[2] / "examples" / name
    subprocess.run([sys.executable, example, tmp_path / "cd.png", "100"], check=True)
    assert (tmp_path / "cd.png").read_bytes().startswith(b"\x89PNG")
