"""What a command tests: a paper's method, its repair, or a reader's own model."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import pandas as pd

from replicate.apply.adapter import Adapter, OwnSettings
from replicate.apply.model_file import ModelFile
from replicate.apply.regressor import Forecast, Regressor, as_forecast, is_scikit_learns
from replicate.contract import Budget, Layout, Pipeline, Prices
from replicate.evaluation.audit import Audit, audit
from replicate.evaluation.split import first_test_date
from replicate.evaluation.windows import walk_forward
from replicate.figures.style import AS_PUBLISHED, LEAK_FREE, REPAIRED
from replicate.prices.intake import Series
from replicate.report.words import LOOKS_AHEAD, MAY_LOOK_AHEAD
from replicate.studies.method import with_settings
from replicate.studies.paper import find_paper

Model: TypeAlias = str | Forecast | Regressor
"""A paper's slug, ``MODEL.py:FUNCTION``, a function, or a scikit-learn regressor."""

OWN_MODELS_CUTS = 8


@dataclass(frozen=True)
class Subject:
    slug: str
    """It starts the names of the output files."""
    name: str
    settings: dict[str, Any]
    """Those that differ from the defaults."""
    pipeline: Pipeline
    layout: Layout
    leak_cuts: int
    checked: Pipeline | None = None
    protocol: str = LEAK_FREE
    """Its label, unless the leak check says otherwise."""

    @property
    def is_own(self) -> bool:
        return isinstance(self.pipeline, Adapter)

    @property
    def needs(self) -> tuple[str, ...] | None:
        """The columns that it reads, if they are known."""
        return None if self.is_own else self.layout.columns

    def bars(self, series: Series) -> pd.DataFrame:
        return series.with_others if self.is_own else series.prices

    def walk(self, prices: Prices, test_start: pd.Timestamp | None) -> Audit:
        """Test every bar from ``test_start`` on, refitting as often as the layout says."""
        prices = self.layout.bars(prices)
        start = first_test_date(prices, self.layout, test_start)
        windows = walk_forward(prices, self.layout, start)
        budget = Budget(seeds=1, leak_cuts=self.leak_cuts, placebos=0)
        pipeline = self.pipeline
        if isinstance(pipeline, Adapter):
            [bars] = prices.values()
            pipeline = pipeline.knowing(bars.columns)
        return audit(pipeline, windows, budget, checked=self.checked, complete=self.is_own)

    def protocol_of(self, found: Audit) -> str:
        if found.check is None or found.check.leaks is False:
            return self.protocol
        return LOOKS_AHEAD if found.check.leaks else MAY_LOOK_AHEAD


def subject_of(model: Model, settings: Mapping[str, Any] | None = None) -> Subject:
    if isinstance(model, str) and not ModelFile.is_named_by(model):
        return _papers_method(model, dict(settings or {}))
    chosen = with_settings(OwnSettings(), settings or {})
    if isinstance(model, str):
        model = ModelFile(model, chosen.lags)
    name = getattr(model, "__name__", type(getattr(model, "regressor", model)).__name__)
    slug = "-".join(re.findall(r"\w+", name.replace(".py:", " "))).lower()
    pipeline = Adapter(model if isinstance(model, ModelFile) else as_forecast(model, chosen.lags))
    changes = chosen.model_dump(exclude_defaults=True)
    trusted = model.is_scikit_learns if isinstance(model, ModelFile) else is_scikit_learns(model)
    cuts = 0 if trusted else OWN_MODELS_CUTS
    return Subject(slug, name, changes, pipeline, chosen.layout, cuts)


def _papers_method(slug: str, settings: dict[str, Any]) -> Subject:
    paper, repaired = find_paper(slug), settings.get("protocol") == "repaired"
    if repaired:
        del settings["protocol"]
    refit = (
        with_settings(OwnSettings(), {"refit": settings.pop("refit")}).refit
        if "refit" in settings
        else None
    )
    primary, usual = paper.method(), paper.method(**paper.settings.own_prices)
    # The repairs are free of price levels already, and stay as the book has them.
    method = (primary if repaired else usual).changed(**settings)
    changes = {name: value for name, value in method if value != getattr(primary, name)}
    layout = replace(method.layout.rolling, stride=1)  # a reader wants every bar tested
    if refit:
        changes["refit"], layout = refit, replace(layout, test=refit + -refit % layout.horizon)
    # The book's own leak check covers a method as it comes.
    cuts = method.budget.leak_cuts if settings else 0
    if repaired:
        changes["protocol"] = "repaired"
        return Subject(slug, paper.name, changes, method.repaired, layout, cuts, None, REPAIRED)
    if method.protocol == "as-published":
        return Subject(slug, paper.name, changes, method, layout, 0, None, AS_PUBLISHED)
    small = method.changed(**paper.settings.leak_check)
    return Subject(slug, paper.name, changes, method, layout, cuts, small)
