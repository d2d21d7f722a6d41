"""Draws a report's figures with matplotlib."""

from __future__ import annotations

import base64
import io
import textwrap
from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.textpath import TextPath
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import Affine2D

_Plot = dict[str, Any]


def draw(plots: list[_Plot]) -> Figure:
    is_wide = plots[0]["kind"] == "logo"
    across = 1 if is_wide else min(len(plots), 3)
    down = -(-len(plots) // across)
    size = (10, 1.8 * down) if is_wide else (4.2 * across, 3.4 * down)
    # Between dollar signs, users' text would be taken for a formula.
    with plt.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = plt.figure(figsize=size, layout="constrained")
        for number, plot in enumerate(plots, 1):
            axes = figure.add_subplot(down, across, number)
            axes.set_title(textwrap.fill(plot["caption"], 44), fontsize="medium")
            _DRAWERS[plot["kind"]](axes, plot)
    return figure


def _plain_logarithms(axes: Axes, names: str) -> None:
    """The usual labels are formulas."""
    for name in names:
        axes.set(**{f"{name}scale": "log"})
        getattr(axes, f"{name}axis").set_major_formatter("{x:g}")
        getattr(axes, f"{name}axis").set_minor_formatter("")


def _lines(axes: Axes, plot: _Plot) -> None:
    for series in plot["series"]:
        axes.plot(*np.array(series["points"], float).T, label=series["name"])
    axes.set(xlabel=plot["axes"][0], ylabel=plot["axes"][1])
    _plain_logarithms(axes, "x" if plot["is_x_logarithmic"] else "")
    axes.legend()


def _scatter(axes: Axes, plot: _Plot) -> None:
    points = np.array(plot["points"], float).reshape(-1, 2)
    axes.scatter(points[:, 0], points[:, 1], s=8, alpha=0.5, linewidths=0)
    if len(points):
        ends = [points.min(), points.max()]
        axes.plot(ends, ends, color="grey", linewidth=1)
    axes.set(xlabel=plot["axes"][0], ylabel=plot["axes"][1])
    _plain_logarithms(axes, "xy" if plot["is_logarithmic"] else "")


def _bars(axes: Axes, plot: _Plot) -> None:
    places, width = np.arange(len(plot["labels"])), 0.8 / len(plot["series"])
    for index, (name, shares) in enumerate(plot["series"]):
        axes.bar(places - 0.4 + width * index, shares, width, align="edge", label=name)
    axes.set_xticks(places, plot["labels"], rotation=90 if len(places) > 4 else 0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()


def _picture(axes: Axes, plot: _Plot) -> None:
    axes.imshow(plt.imread(io.BytesIO(base64.b64decode(plot["png"]))), interpolation="nearest")
    axes.set_axis_off()


def _terms(axes: Axes, plot: _Plot) -> None:
    for place, (text, strength) in enumerate(plot["terms"]):
        axes.barh(-place, abs(strength), color="C0", alpha=0.25)
        axes.text(0.02, -place, text, va="center", clip_on=True)
    axes.set_axis_off()


def _logo(axes: Axes, plot: _Plot) -> None:
    for site, letters in enumerate(plot["sites"], 1):
        ends = [0.0, 0.0]
        for letter, weight in letters:
            foot = ends[weight > 0] + min(weight, 0)
            ends[weight > 0] += weight
            glyph = TextPath((0, 0), letter.strip() or "?")
            box = glyph.get_extents()
            fitted = Affine2D().translate(-box.x0, -box.y0)
            fitted.scale(0.9 / box.width, abs(weight) / box.height).translate(site - 0.45, foot)
            colour = f"C{ord(letter[:1] or '?') % 10}"
            axes.add_patch(PathPatch(fitted.transform_path(glyph), linewidth=0, color=colour))
    axes.axhline(0, color="grey", linewidth=1)
    axes.autoscale()


_DRAWERS: dict[str, Callable[[Axes, _Plot], None]] = {
    "lines": _lines,
    "scatter": _scatter,
    "bars": _bars,
    "picture": _picture,
    "terms": _terms,
    "logo": _logo,
}
