"""The report of each kind of model, in a browser and in matplotlib."""

import io
import os
import re
import shutil
import sys
from functools import cache

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_digits

import harmonium
from harmonium import RBM

pytestmark = pytest.mark.filterwarnings("ignore::harmonium.HarmoniumWarning")
matplotlib.use("agg")

MARKUP = "</title><img src=x>$\\a$&lt;"
SHORT = {"updates": 400, "gibbs_steps": 1, "random_state": 0}
GROUPS = np.arange(300) % 2
PIXELS = load_digits()
BITS = (PIXELS.data >= 8).astype(np.float32)


def table():
    sizes = 5 * GROUPS + np.random.default_rng(0).normal(size=300)
    frame = pd.DataFrame({MARKUP: sizes, "kind": np.where(GROUPS, MARKUP, "x" * 200), "on": GROUPS})
    return frame.mask(np.random.default_rng(1).random(frame.shape) < 0.05)


def counts():
    rates = np.where(GROUPS[:, None] == np.arange(12) % 2, 3, 0.2)
    return np.random.default_rng(0).poisson(rates)


def ratings():
    users, items = np.nonzero(np.random.default_rng(0).random((100, 30)) < 0.4)
    names = [f"{MARKUP}{item}" for item in items]
    return pd.DataFrame({"user": users, "item": names, "rating": 1 + 4 * (users % 2 == items % 2)})


def tuned(kind, *layers):
    return kind(layers, pretraining={"updates": 200}, updates=400, random_state=0)


CASES = {
    "images": lambda: (RBM(12, image_shape=(8, 8), **SHORT), BITS),
    "table": lambda: (RBM(4, **SHORT), table()),
    "imputer": lambda: (harmonium.RBMImputer(4, **SHORT), table()),
    "sequences": lambda: (RBM(4, **SHORT), ["ACGTAC-T", "TTGACCAG", "ACGTACAT"] * 100),
    "documents": lambda: (
        harmonium.ReplicatedSoftmax(4, vocabulary=[MARKUP, *"abcdefghijk"], **SHORT),
        counts(),
    ),
    "ratings": lambda: (harmonium.RBMRecommender(8, **SHORT), ratings()),
    "stack": lambda: (harmonium.DBN((16, 8), image_shape=(8, 8), **SHORT), BITS),
    "joint classifier": lambda: (harmonium.RBMClassifier(12, **SHORT), BITS, PIXELS.target),
    "classifier": lambda: (
        tuned(harmonium.DBNClassifier, 16),
        BITS,
        np.where(PIXELS.target < 5, MARKUP, "high"),
    ),
    "regressor": lambda: (tuned(harmonium.DBNRegressor, 16), BITS, BITS.sum(axis=1) / 7),
    "autoencoder": lambda: (tuned(harmonium.DeepAutoencoder, 16, 4), BITS),
}


@cache
def report_of(case):
    estimator, *data = CASES[case]()
    return estimator.fit(*data).report(*data, heading=MARKUP)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which(os.environ.get("HARMONIUM_TEST_BROWSER", "chromium"))
    assert program, "install Chromium, or name it in HARMONIUM_TEST_BROWSER"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True, viewport={"width": 360, "height": 740}) as context:
        yield context.new_page()


@pytest.mark.parametrize("case", CASES)
def test_the_page_shows_offline_on_a_phone_and_text_stays_text(case, page, tmp_path):
    report, path, requests, complaints = report_of(case), tmp_path / "report.html", [], []
    report.save(path)
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(path.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert complaints == []
    assert page.title() == page.inner_text("h1") == MARKUP
    assert page.locator("script, [src=x]").count() == 0
    assert page.evaluate("[...document.images].every(it => it.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    sections = page.eval_on_selector_all("section", "all => all.map(it => it.id)")
    assert (sections[0], sections[-1]) == ("verdict", "settings")
    assert {"units", *report.plots} <= set(sections)
    assert page.inner_text("#verdict h2").startswith("The model has learned")
    assert not re.search(r"\b(NaN|inf)\b", re.sub(r'src="data:[^"]*"', "", report.to_html()))
    if case in ("table", "documents", "ratings"):
        assert MARKUP in page.inner_text("#units")


def test_a_notebook_gets_the_page_in_a_frame(page):
    page.set_content(report_of("table")._repr_html_())
    assert page.frame_locator("iframe").locator("h1").inner_text() == MARKUP
    assert page.locator("body > *").count() == 1


@pytest.mark.parametrize("case", CASES)
def test_each_plot_is_drawn(case):
    report = report_of(case)
    assert report.plots
    for name in report.plots:
        figure = report.plot(name)
        figure.savefig(io.BytesIO(), dpi=30)
        assert all(axes.has_data() for axes in figure.axes)
        plt.close(figure)


def test_the_plots_show_the_models_own_figures(small_rbm, digits):
    report = small_rbm.report(digits)
    held_out = report.plot("learning_curve").axes[0].lines[0].get_ydata()
    np.testing.assert_allclose(held_out, [it["log_likelihood"] for it in small_rbm.learning_curve_])
    means = report.plot("statistics").axes[0].collections[0].get_offsets()[:, 0]
    np.testing.assert_allclose(means, digits.mean(axis=0), atol=1e-6)
    plt.close("all")
    assert f"−{-small_rbm.score(digits):.2f} ±" in report.to_html()


def test_a_plot_that_cannot_be_drawn_says_why(monkeypatch):
    with pytest.raises(ValueError, match="no plot 'pie'; it has learning_curve"):
        report_of("images").plot("pie")
    monkeypatch.delitem(sys.modules, "harmonium._plots", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"harmonium\[plot\]"):
        report_of("images").plot("units")
