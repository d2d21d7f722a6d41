import signal

import numpy as np
import pytest
from sklearn.datasets import load_digits

from harmonium import RBM


@pytest.fixture(scope="session")
def digits():
    rows = (load_digits().data >= 8).astype(np.float32)
    rows.flags.writeable = False
    return rows


@pytest.fixture(scope="session")
def small_rbm(digits):
    return RBM(8, updates=500, random_state=0).fit(digits)


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell starts a background job with Ctrl-C ignored, which would make some tests endless."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
