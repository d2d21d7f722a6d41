"""What a model has learned: a page for notebooks and files, and its plots for matplotlib."""

from __future__ import annotations

import html
import json
from os import PathLike
from typing import TYPE_CHECKING, Any

from harmonium import _native

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TEXT_KINDS = ("fields", "table", "texts")


class Report:
    """What an estimator's `report` gives. As a cell's last value in a notebook, it shows itself.

    Examples
    --------
    >>> from harmonium import RBM
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1]] * 60
    >>> report = RBM(4, updates=2000, random_state=0).fit(X).report(X)
    >>> report.verdict.startswith("The model has learned")
    True
    >>> report.plots
    ['learning_curve', 'units', 'statistics', 'activity', 'mixing']
    """

    def __init__(self, native: _native.Report) -> None:
        self._native = native

    @property
    def verdict(self) -> str:
        """A few plain sentences, whose wording may change between releases."""
        return self._native.verdict()

    @property
    def warnings(self) -> list[str]:
        """What to know before trusting the model or its figures."""
        return self._native.warnings()

    @property
    def plots(self) -> list[str]:
        """The names that `plot` takes for this model."""
        return list(self._drawable())

    def to_html(self) -> str:
        """One page that has no scripts and loads nothing."""
        return self._native.to_html()

    def save(self, path: str | PathLike[str]) -> None:
        """Write that page, which shows a few of the rows that the report was given."""
        self._native.save(path)

    def plot(self, name: str) -> Figure:
        """One of `plots`, as a new figure of pyplot. It needs the extra `harmonium[plot]`."""
        sections = self._drawable()
        if name not in sections:
            raise ValueError(f"this report has no plot {name!r}; it has {', '.join(sections)}")
        try:
            from harmonium._plots import draw
        except ModuleNotFoundError as error:
            raise ImportError("plots need matplotlib: pip install 'harmonium[plot]'") from error
        return draw(sections[name])

    def _drawable(self) -> dict[str, list[dict[str, Any]]]:
        sections = {
            section["name"]: [it for it in section["figures"] if it["kind"] not in _TEXT_KINDS]
            for section in json.loads(self._native.sections())
        }
        return {name: figures for name, figures in sections.items() if figures}

    def __repr__(self) -> str:
        return f"<Report: {self.verdict}>"

    def _repr_html_(self) -> str:
        # In a frame, the page's styles and the notebook's leave each other alone.
        return (
            f'<iframe sandbox title="Report" srcdoc="{html.escape(self.to_html())}" '
            'style="width: 100%; height: 45rem; border: 0; resize: vertical"></iframe>'
        )
