"""The tables that every study gets from the audit."""

from dataclasses import replace
from functools import cached_property

import pandas as pd

from replicate.contract import Pipeline, Task
from replicate.evaluation.answers import Answers, answers, compare, rows
from replicate.evaluation.audit import Audit, Placebo, audit
from replicate.evaluation.calibration import false_alarms, shape_of
from replicate.evaluation.controls import oracle_power, positive_control
from replicate.evaluation.metrics import error_scores, median_seed
from replicate.evaluation.scoring import on_shared_dates, searched
from replicate.evaluation.skill import Skill, skill, window_ratios
from replicate.evaluation.trial import Trial, trial
from replicate.evaluation.windows import for_judging, narrowed, rolling_windows, walk_forward
from replicate.models.baselines import baselines
from replicate.prices.sources import LATER_YEARS_START
from replicate.runs import map_runs
from replicate.studies.method import BaseMethod
from replicate.studies.study import M, Study
from replicate.studies.tables import Facts, frame, table

PROTOCOLS = {"as_published": "as-published", "leak_free": "leak-free"}
POWER = 0.8
_ROWS_OF = {
    "leak_free": ["leak_free", "on_the_baselines_windows", "later_years"],
    "repaired": ["repaired", "later_years_repaired"],
}


class AuditedStudy(Study[M]):
    @cached_property
    def protocols(self) -> dict[str, M]:
        return {name: self.method.changed(protocol=p).essential() for name, p in PROTOCOLS.items()}

    @property
    def distinct_protocols(self) -> list[str]:
        """The leak-free one alone, where the two are the same."""
        return list(self.protocols) if len(set(self.protocols.values())) > 1 else ["leak_free"]

    @property
    def repaired(self) -> Pipeline:
        return self.protocols["leak_free"].repaired

    def audited(self, pipeline: Pipeline, placebos: bool = True) -> Audit:
        """The audit on the paper's own task."""
        budget = self.counts if placebos else replace(self.counts, placebos=0, seeds=1)
        small = self.paper.settings.leak_check
        checked = pipeline.changed(**small) if isinstance(pipeline, BaseMethod) else pipeline
        tasks = narrowed([self.task], self.method.layout.history)
        return audit(pipeline, tasks, budget, checked=checked)

    @cached_property
    def audits(self) -> dict[str, Audit]:
        found = {name: self.audited(method) for name, method in self.protocols.items()}
        return found | {"repaired": self.audited(self.repaired, placebos=False)}

    def rolled_out(self, pipeline: Pipeline, windows: list[Task] | None = None) -> Trial:
        return trial(pipeline, windows or self.windows, range(self.counts.rolling_seeds))

    def rolling_skill(self, pipeline: Pipeline, windows: list[Task] | None = None) -> Skill:
        return skill(*self.rolled_out(pipeline, windows))

    @cached_property
    def later_windows(self) -> list[Task]:
        most = 2 * self.counts.windows if self.draft else None
        later = self.dataset.later
        return (
            walk_forward(later, self.method.layout.rolling, LATER_YEARS_START, most)
            if later
            else []
        )

    @cached_property
    def control_windows(self) -> list[Task]:
        needed = -(-self.counts.control_origins // len(self.task.origins(self.series)))
        layout = self.method.layout
        windows = rolling_windows(self.prices, layout, self.windows[-1].whole.last, needed)
        return for_judging(narrowed(windows, layout.history))

    @table
    def test(self) -> pd.DataFrame:
        """The median run and the baselines on the paper's test days."""
        tables = {n: median_seed(self.audits[n].trial.table) for n in self.distinct_protocols}
        tables |= {n: trial(p, [self.task]).table for n, p in baselines(self.task.target).items()}
        return error_scores(on_shared_dates(tables))

    @cached_property
    def leak_free_trial(self) -> Trial:
        return self.rolled_out(self.protocols["leak_free"])

    @property
    def ratio_by_window(self) -> pd.Series:
        return window_ratios(self.leak_free_trial.table)

    @cached_property
    def answers(self) -> dict[str, Answers]:
        """The leak-free method, the baselines, and then the method's other chances."""
        method, rivals = self.protocols["leak_free"], baselines(self.task.target)
        trials = {name: trial(rival, self.baseline_windows) for name, rival in rivals.items()}
        if len(self.baseline_windows) < len(self.windows):
            trials = {"on_the_baselines_windows": self.leak_free_trial} | trials
        others = {
            "as_published": self.rolled_out(self.protocols["as_published"]),
            "repaired": self.rolled_out(self.repaired),
        }
        if self.later_windows:
            others["later_years"] = self.rolled_out(method, self.later_windows)
            others["later_years_repaired"] = self.rolled_out(self.repaired, self.later_windows)
        found = {"leak_free": answers(self.leak_free_trial)} | compare(trials)
        return found | {name: answers(each) for name, each in others.items()}

    @table
    def rolling(self) -> pd.DataFrame:
        """A pipeline that should not look ahead, and does or may, gets no verdicts."""
        found = rows(self.answers)
        for name, theirs in _ROWS_OF.items():
            if (check := self.audits[name].check) and check.leaks is not False:
                for column in ("verdict", "p_value", "informative", "information_p_value"):
                    found[column] = found[column].mask(found.index.isin(theirs))
        return found

    @table
    def leaks(self) -> pd.DataFrame:
        checks = {name: found.check for name, found in self.audits.items() if found.check}
        return frame(
            {
                name: {"leaks": c.leaks, "through": ", ".join(c.columns)}
                for name, c in checks.items()
            }
        )

    @cached_property
    def placebos(self) -> dict[str, Placebo]:
        return placebos_of({name: self.audits[name] for name in self.distinct_protocols})

    @table
    def placebo(self) -> pd.DataFrame:
        return placebo_table(self.placebos)

    @cached_property
    def detection_rates(self) -> pd.DataFrame:
        """A row for each strength of a planted signal, and a column for each pipeline."""
        method = searched(self.protocols["leak_free"], *for_judging([self.task]))
        pipelines = {"leak_free": method, "repaired": self.repaired}
        return positive_control(pipelines, self.control_windows, self.counts.control_paths)

    @table
    def control(self) -> pd.DataFrame:
        return self.detection_rates.rename(lambda strength: f"at_{100 * strength:.0f}").T

    @table
    def power(self) -> Facts:
        """Of the test of skill on the rolling windows, for an oracle that knows the signal."""
        windows = for_judging(narrowed(self.windows, self.method.layout.history))
        found = oracle_power(windows, 2 * self.counts.control_paths)
        rates = {f"at_{100 * strength:.0f}": rate for strength, rate in found.items()}
        return rates | {"smallest_signal": found.index[found >= POWER].min()}

    @table
    def size(self) -> Facts:
        """Its false alarms, on nulls of those windows' shape."""
        shape = shape_of(self.leak_free_trial.table)
        # Rounded, so that another processor's last digits draw the same nulls.
        shape = shape._replace(between=round(shape.between, 2))
        [rates] = map_runs(false_alarms, [(shape, 20 * self.counts.placebos)])
        return shape._asdict() | rates


def placebos_of(audits: dict[str, Audit]) -> dict[str, Placebo]:
    return {name: found.placebo for name, found in audits.items() if found.placebo}


def placebo_table(placebos: dict[str, Placebo]) -> pd.DataFrame:
    return frame(
        {
            name: {
                "real": found.real,
                "median": found.median_relative_rmse,
                "as_good": found.as_good_as_real / found.paths,
                "called_better": found.called_better / found.paths,
            }
            for name, found in placebos.items()
        }
    )
