"""The audit's tables and figures, which are the same for every paper."""

from collections.abc import Mapping

import pandas as pd

from replicate.contract import Pipeline
from replicate.evaluation.audit import Placebo
from replicate.figures import audit as pictures
from replicate.figures.exhibit import Plot, Table
from replicate.figures.forecasts import SKILL_KEY, error_table, ratio, skill_table
from replicate.figures.style import label, styled
from replicate.figures.worth import WORTH_KEY, gain_curves, worth_table
from replicate.prices.sources import LATER_YEARS_START
from replicate.studies.audit import POWER, AuditedStudy
from replicate.studies.tables import frame

OTHERS = ["as_published", "repaired", "later_years", "later_years_repaired"]


class AuditExhibits:
    def __init__(self, study: AuditedStudy) -> None:
        self.study = study

    def beside_baselines(self) -> Table:
        caption = (
            f"The method and the baselines on the same dates, for the median run, in "
            f"{self.study.dataset.unit}. A relative RMSE under 1 beats the last price."
        )
        return error_table(self.study.test, caption)

    def rolling(self) -> Table:
        windows, skills = self.study.windows, self.study.rolling.drop(OTHERS, errors="ignore")
        first, last = windows[0].train.last, windows[-1].whole.last
        caption = (
            f"Skill over {len(windows)} rolling windows, from {first:%Y-%m-%d} to {last:%Y-%m-%d} "
            f"({skills['origins'].iloc[0]:,} origins). {SKILL_KEY}"
        )
        if (check := self.study.audits["leak_free"].check) and check.leaks is not False:
            caption = f"The method did not pass the leak check, so it has no verdict. {caption}"
        if pd.notna(mended := skills.at["leak_free", "without_doubts"]):
            caption += f" With doubtful jumps mended, the method's ratio is {ratio(mended)}."
        return skill_table(skills, caption, self.study.gives_verdicts)

    @styled
    def windows(self) -> Plot:
        ratios, pooled = self.study.ratio_by_window, self.study.rolling.loc["leak_free"]
        caption = (
            "The leak-free error in each window. Dots under the dotted line beat the last price. "
            "The pooled ratio gives most say to the windows with the largest errors."
        )
        alt = (
            f"A dot for each of {len(ratios)} windows; {pooled['windows_won']} beat the last price."
        )
        figure = pictures.window_dots(ratios, pooled["relative_rmse"], pooled["median_ratio"])
        return Plot.of(figure, caption, alt)

    def worth(self) -> Table:
        caption = f"Information and trading, over the same windows and any later years. {WORTH_KEY}"
        rolling = self.study.rolling
        # A forecast that has seen its day would pay handsomely, and prove nothing.
        return worth_table(rolling.drop("as_published"), caption, self.study.gives_verdicts)

    @styled
    def gains(self) -> Plot:
        models = {label(n): self.study.answers[n].worth.ledgers for n in ("leak_free", "repaired")}
        caption = "Before any costs, a rule is ahead of simply holding wherever it is above 1."
        return Plot.of(gain_curves(models), caption, "Each rule's wealth over holding's, by date.")

    def leaks(self) -> Table:
        checks = {name: found.check for name, found in self.study.audits.items() if found.check}
        rows = {
            label(name): {
                "Looks ahead": {None: check.reason, True: "yes", False: "no"}[check.leaks],
                "Through": ", ".join(check.columns) or None,
                "Forecasts compared": check.compared,
            }
            for name, check in checks.items()
        }
        caption = (
            "The leak check: does a forecast change when only the rows after its origin do? "
            "It stops at the first that does."
        )
        return Table(frame(rows).rename_axis("Pipeline"), caption, "{:,}")

    def placebo(self) -> Plot:
        return placebo_plot(self.study.placebos, "The whole pipeline")

    @styled
    def control(self) -> Plot:
        study, found = self.study, self.study.detection_rates.rename(columns=label)
        origins = sum(len(window.origins(study.series)) for window in study.control_windows)
        caption = (
            f"How often the test says “better” when a signal is planted, over "
            f"{study.counts.control_paths} paths of {origins} origins a series. The oracle knows "
            "the signal; the repair is the method's counterpart on returns."
        )
        if pd.notna(smallest := study.power["smallest_signal"]):
            caption += (
                f" The real test is longer: on its {len(study.windows):,} windows, the oracle "
                f"needs a signal of {smallest:g} to be found {POWER:.0%} of the time."
            )
        alt = "Lines of detection rate against signal strength. At the strongest: " + ", ".join(
            f"{name} {share:.0%}" for name, share in found.iloc[-1].items()
        )
        return Plot.of(pictures.power_curves(found), caption, alt)

    def other_chances(self, readings: Mapping[str, Pipeline] | None = None) -> Table:
        """The published protocol, the repair, the later years and any further readings."""
        study, rolling = self.study, self.study.rolling
        skills = rolling[rolling.index.isin(OTHERS)]
        further = frame({name: study.rolling_skill(p) for name, p in (readings or {}).items()})
        caption = "Skill over the same rolling windows."
        if study.later_windows:
            caption += (
                f" The later years are leak-free and run from {LATER_YEARS_START:%B %Y} to "
                f"{study.later_windows[-1].whole.last:%B %Y}."
            )
        skills = pd.concat([skills[:1], further, skills[1:]]) if readings else skills
        return skill_table(skills, caption, study.gives_verdicts)


@styled
def placebo_plot(placebos: Mapping[str, Placebo], subject: str) -> Plot:
    """Each pipeline's score on the paper's task, set on its scores on placebo paths."""
    placebos = {label(name): found for name, found in placebos.items()}
    caption = (
        f"{subject} on {max(found.paths for found in placebos.values())} paths that cannot be "
        "forecast, and its median score on the real prices. A score inside the histogram is one "
        "that noise also gives."
    )
    alt = "Histograms of relative RMSE on placebo paths. " + " ".join(
        f"{name}: median {found.median_relative_rmse:.2f}, real prices {found.real:.2f}."
        for name, found in placebos.items()
    )
    return Plot.of(pictures.placebo_panels(placebos), caption, alt)
