"""`device=`, on Mesa's software driver or on the adapter that HARMONIUM_TEST_GPU names."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from harmonium import DBN, RBM, BernoulliRBM, HarmoniumWarning

DEVICE = "gpu:" + os.environ.get(
    "HARMONIUM_TEST_GPU", "Apple" if sys.platform == "darwin" else "llvmpipe"
)
SHORT = {"updates": 300, "gibbs_steps": 1, "batch_size": 30, "valid": 0, "random_state": 0}


def test_an_rbm_learns_as_on_the_processor(digits, capsys):
    ours = RBM(8, device=DEVICE, verbose=1, **SHORT).fit(digits)
    assert "device: " in capsys.readouterr().err
    features = ours.set_params(verbose=0).transform(digits)
    ours = pickle.loads(pickle.dumps(ours)).set_params(device="cpu")
    np.testing.assert_allclose(features, ours.transform(digits), atol=1e-5)
    assert ours.score(digits) == pytest.approx(RBM(8, **SHORT).fit(digits).score(digits), abs=0.4)


def test_a_stack_and_the_drop_in_take_a_device(digits):
    for model in (
        DBN((8, 4), device=DEVICE, **SHORT),
        BernoulliRBM(8, batch_size=100, n_iter=3, random_state=0, device=DEVICE),
    ):
        features = model.fit(digits).transform(digits)
        on_cpu = model.set_params(device="cpu").transform(digits)
        np.testing.assert_allclose(features, on_cpu, atol=1e-5)


def test_what_stays_on_the_processor_is_said(digits):
    with pytest.warns(HarmoniumWarning, match="tempering runs on the CPU"):
        RBM(8, method="pt", device=DEVICE, **SHORT).fit(digits)


def test_an_absent_adapter_is_named(digits):
    with pytest.raises(RuntimeError, match='no GPU has "Voodoo2" in its name'):
        RBM(8, device="gpu:Voodoo2").fit(digits)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_is_refused_and_does_not_hang():
    script = f"""
import os, harmonium
fit = lambda: harmonium.BernoulliRBM(2, n_iter=1, device={DEVICE!r}).fit([[0, 1], [1, 0]])
fit()
if os.fork() == 0:
    fit()
os.wait()
"""
    ended = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60
    )
    assert "before this process was forked" in ended.stderr
