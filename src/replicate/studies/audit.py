"""The audit of a study, step by step, as exhibits. It is the same for every paper."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from replicate.contract import Pipeline, Task
from replicate.evaluation import metrics
from replicate.evaluation.controls import placebo_scores, positive_control
from replicate.evaluation.leaks import check_leaks
from replicate.evaluation.scoring import on_shared_dates
from replicate.evaluation.skill import Skill, compare, skill
from replicate.evaluation.windows import narrowed, rolling_windows, walk_forward
from replicate.figures import audit as pictures
from replicate.figures.exhibit import Plot, Table, key
from replicate.figures.forecasts import error_table, skill_table
from replicate.figures.style import AS_PUBLISHED, LEAK_FREE, REPAIRED, styled
from replicate.models.baselines import baselines
from replicate.runs import map_runs
from replicate.studies.dataset import LATER_YEARS_START
from replicate.studies.experiments import BaseExperiments
from replicate.studies.method import BaseMethod

PROTOCOLS = {AS_PUBLISHED: "as-published", LEAK_FREE: "leak-free"}


class Audit:
    def __init__(self, study: BaseExperiments) -> None:
        self.study, self.counts = study, study.counts
        self.methods: dict[str, BaseMethod] = {
            name: study.method.changed(protocol=protocol) for name, protocol in PROTOCOLS.items()
        }
        self.baselines = baselines(study.task.target)
        self.history = study.method.layout.history

    @cached_property
    def searched(self) -> dict[str, Pipeline]:
        """By protocol; the leak-free one alone where the two are the same."""
        same = len({method.essential() for method in self.methods.values()}) == 1
        names = [LEAK_FREE] if same else PROTOCOLS
        return {name: self.study.searched(PROTOCOLS[name]) for name in names}

    @cached_property
    def on_test_days(self) -> dict[str, pd.DataFrame]:
        pipelines = self.searched | self.baselines
        return on_shared_dates({name: self.study.runs(p).table for name, p in pipelines.items()})

    def _rolled(self, pipeline: Pipeline, windows: list[Task]) -> pd.DataFrame:
        if isinstance(pipeline, BaseMethod):
            pipeline = pipeline.for_windows(windows)
        seeds = self.study.seeds(self.counts.rolling_seeds)
        return self.study.runs(pipeline, windows, seeds).table

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """The leak-free method and the baselines over the rolling windows."""
        windows = self.study.windows
        tables = {name: self.study.runs(p, windows).table for name, p in self.baselines.items()}
        return compare({LEAK_FREE: self._rolled(self.methods[LEAK_FREE], windows)} | tables)

    @property
    def skill(self) -> Skill:
        return Skill(*self.comparison.loc[LEAK_FREE, list(Skill._fields)])

    def beside_baselines(self) -> Table:
        caption = (
            f"The method and the baselines on the same dates, for seed 0, in "
            f"{self.study.data.unit}. In the last column, less than 1 beats the last price."
        )
        return error_table(self.on_test_days, caption, "test")

    def rolling(self) -> Table:
        windows = self.study.windows
        first, last = windows[0].train.last, windows[-1].whole.last
        caption = (
            f"Skill over {len(windows)} rolling windows, from {first:%B %Y} to {last:%B %Y} "
            f"({self.skill.origins:,} origins). DM: Diebold-Mariano against the last price. "
            "Hits count moves from the last price, at all steps. PT: Pesaran-Timmermann for "
            "the first step's direction. MCS: the model confidence set."
        )
        table = skill_table(self.comparison, caption, "rolling", self.study.gives_verdicts)
        return Table(
            table.frame, caption, table.formats, {"windows": len(windows), **table.numbers}
        )

    def leaks(self) -> Table:
        [task] = narrowed([self.study.task], self.history)
        pipelines: dict[str, Pipeline] = {n: m.for_leak_check() for n, m in self.methods.items()}
        pipelines[REPAIRED] = self.methods[LEAK_FREE].repaired
        calls = [(pipeline, task, 0, self.counts.leak_cuts) for pipeline in pipelines.values()]
        checks = dict(zip(pipelines, map_runs(check_leaks, calls, cached=False), strict=True))
        frame = pd.DataFrame(
            {
                "Looks ahead": [
                    c.reason if c.leaks is None else "yes" if c.leaks else "no"
                    for c in checks.values()
                ],
                "Through": [", ".join(check.columns) or None for check in checks.values()],
                "Forecasts compared": [check.compared for check in checks.values()],
            },
            index=pd.Index(checks, name="Pipeline"),
        )
        caption = (
            "The leak check: does a forecast change when only the rows after its origin do? "
            "It stops at the first that does."
        )
        numbers = {f"{key(name)}_leaks": check.leaks for name, check in checks.items()}
        return Table(frame, caption, "{:,}", numbers)

    def placebo(self) -> Plot:
        return placebo_plot(self.study, self.searched, "The whole pipeline", "placebo")

    @styled
    def control(self) -> Plot:
        study = self.study
        needed = -(-self.counts.control_origins // len(study.task.origins(study.series)))
        windows = rolling_windows(
            study.prices, study.method.layout, study.windows[-1].whole.last, needed
        )
        origins = sum(len(window.origins(study.series)) for window in windows)
        pipelines = {
            LEAK_FREE: self.searched[LEAK_FREE],
            REPAIRED: self.methods[LEAK_FREE].repaired,
        }
        found = positive_control(
            pipelines, narrowed(windows, self.history), self.counts.control_paths
        )
        caption = (
            f"How often the test says “better” when a signal is planted, over "
            f"{self.counts.control_paths} paths of {origins} origins a series. The oracle knows "
            "the signal; the repair is the method's counterpart on returns."
        )
        alt = "Lines of detection rate against signal strength. At the strongest: " + ", ".join(
            f"{name} {share:.0%}" for name, share in found.iloc[-1].items()
        )
        numbers = {"control_strength": found.index[-1]}
        for name, shares in found.items():
            numbers |= {
                f"control_{key(name)}_none": shares.iloc[0],
                f"control_{key(name)}": shares.iloc[-1],
            }
        return Plot.of(pictures.power_curves(found), caption, alt, numbers)

    def other_chances(self, readings: Mapping[str, Pipeline] | None = None) -> Table:
        """The published protocol over the rolling windows, any further readings, the repair and
        the later years."""
        study, method = self.study, self.methods[LEAK_FREE]
        tables = {
            AS_PUBLISHED: self._rolled(self.methods[AS_PUBLISHED], study.windows),
            **{name: self._rolled(p, study.windows) for name, p in (readings or {}).items()},
            REPAIRED: self._rolled(method.repaired, study.windows),
        }
        caption = "Skill over the same rolling windows."
        if study.data.later:
            prices = method.prepare(study.data.later)
            later = walk_forward(prices, method.layout, LATER_YEARS_START, 2 * self.counts.windows)
            tables["Later years"] = self._rolled(method, later)
            tables["Later years, repaired"] = self._rolled(method.repaired, later)
            caption += (
                f" The later years are leak-free and run from {LATER_YEARS_START:%B %Y} to "
                f"{later[-1].whole.last:%B %Y}."
            )
        skills = pd.DataFrame([skill(table) for table in tables.values()], index=list(tables))
        return skill_table(skills, caption, "rolling", study.gives_verdicts)


@styled
def placebo_plot(
    study: BaseExperiments, pipelines: Mapping[str, Pipeline], subject: str, name: str
) -> Plot:
    """Each pipeline's score on the paper's task, set on its scores on placebo paths."""
    tasks = narrowed([study.task], study.method.layout.history)
    scores = {}
    numbers: dict[str, float] = {}
    for label, pipeline in pipelines.items():
        paths = placebo_scores(pipeline, tasks, study.counts.placebos)
        by_seed = study.runs(pipeline, seeds=study.seeds(study.counts.seeds)).table.groupby("seed")
        placebo, real = paths["relative_rmse"], by_seed.apply(metrics.relative_rmse).median()
        scores[label] = placebo, real
        found = {
            "real": real,
            "median": placebo.median(),
            "as_good": np.mean(placebo <= real),
            "called_better": np.mean(paths["verdict"] == "better"),
        }
        numbers |= {f"{name}_{key(label)}_{what}": value for what, value in found.items()}
    caption = (
        f"{subject} on {study.counts.placebos} paths that cannot be forecast, and its median "
        "score on the real prices. A score inside the histogram is one that noise also gives."
    )
    alt = "Histograms of relative RMSE on placebo paths. " + " ".join(
        f"{label}: median {placebo.median():.2f}, real prices {real:.2f}."
        for label, (placebo, real) in scores.items()
    )
    return Plot.of(pictures.placebo_panels(scores), caption, alt, numbers)
