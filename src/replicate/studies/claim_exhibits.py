"""The exhibits on claims and assumptions that every chapter shows."""

from typing import Any

import pandas as pd

from replicate.contract import Task
from replicate.evaluation.verdicts import Ruling
from replicate.figures import audit
from replicate.figures.exhibit import SIGNS, Plot, Statements, Table
from replicate.figures.style import styled
from replicate.studies.experiments import BaseExperiments
from replicate.studies.method import Assumed, spell


def statements(study: BaseExperiments) -> Statements:
    def ours(name: str) -> str:
        claim = study.paper.claims[name]
        kind = "A remark with no measurement, so the test is ours." if claim.our_test else ""
        main = "The main claim." if name == study.paper.headline else ""
        rule = claim.rule_text[0].lower() + claim.rule_text[1:]
        return " ".join(filter(None, [main, kind, f"It comes back if {rule}."]))

    said = {name: (claim.statement, ours(name)) for name, claim in study.paper.claims.items()}
    return Statements(said, "The claims, each with its rule and a link to its evidence.")


def _part_name(claim: str, part: str) -> str:
    words = (word.upper() if word in ("bp", "svm") else word for word in part.split("_"))
    return f"{claim}, {' '.join(words)}" if part else claim


@styled
def distribution(study: BaseExperiments, *claims: str) -> Plot:
    """Our runs for some claims, with the published value or the threshold marked."""
    rulings = {}
    for claim in claims:
        for label, ruling in study.judgement(claim).rulings.items():
            title = _part_name(claim, label)
            title += f"\n{ruling.verdict}" if study.gives_verdicts else ""
            rulings[title] = ruling, study.paper.claims[claim].passing(ruling.marks)
    caption = (
        f"Our runs for {', '.join(claims)}. Green is near the published value or, for a "
        "comparison, past the threshold. A claim needs the bulk of the runs there, not just a tail."
    )
    alt = "Histograms of our runs. " + " ".join(
        f"{claim}: {study.judgement(claim).text}." for claim in claims
    )
    return Plot.of(audit.distributions(rulings), caption, alt, claims=claims)


def _signed(study: BaseExperiments, ruling: Ruling) -> str:
    return f"{SIGNS[ruling.verdict]} {ruling.brief}" if study.gives_verdicts else ruling.brief


def _signs(study: BaseExperiments) -> str:
    key = ", ".join(f"{sign} is {verdict}" for verdict, sign in SIGNS.items())
    return f" {key}." if study.gives_verdicts else ""


def verdicts(study: BaseExperiments) -> Table:
    """A row for each claim, and one for each part of a claim that has several."""
    rows: dict[str, dict[str, Any]] = {}
    notes = ""
    stand_ins: dict[str, list[str]] = {}
    for name, claim in study.paper.claims.items():
        evidence, judgement, stand_in = study.outcome(name)
        found, parts = study.verdicts_of(name), judgement.rulings
        rows[name] = {
            "Verdict": judgement.verdict,
            "The paper": claim.published_text,
            "Our runs": judgement.weakest.text if len(parts) == 1 else None,
            "With no skill": stand_in and _signed(study, stand_in.weakest),
            "Readings that agree": f"{found.count(found[0])} of {len(found)}",
        }
        for part, ruling in parts.items() if len(parts) > 1 else ():
            row: dict[str, Any] = {"Verdict": ruling.verdict, "Our runs": ruling.text}
            rows[_part_name(name, part)] = row
        notes += f" For {name}, {evidence.note}." if evidence.note else ""
        if stand_in:
            stand_ins.setdefault(evidence.stand_in.lower(), []).append(name)
    frame = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="Claim"))
    caption = "Each claim by its rule; one with several parts gets the verdict of its weakest."
    if stand_ins:
        listed = "; ".join(f"{what} for {', '.join(names)}" for what, names in stand_ins.items())
        caption += (
            f" “With no skill” is what the rule measures of a stand-in ({listed}).{_signs(study)}"
        )
    shown = (
        frame if study.gives_verdicts else frame.drop(columns=["Verdict", "Readings that agree"])
    )
    return Table(shown.dropna(axis=1, how="all"), caption + notes, claims=list(study.paper.claims))


def forks(study: BaseExperiments) -> Table:
    others = {fork.label: fork.judgements for fork in study.readings.values()}
    forked = [claim for claim in study.paper.claims if any(claim in o for o in others.values())]
    readings = {"Primary reading": {claim: study.judgement(claim) for claim in forked}} | others
    rows = [
        {claim: _signed(study, judgement.weakest) for claim, judgement in found.items()}
        for found in readings.values()
    ]
    caption = (
        "One assumption changed at a time. Read down a column to see what moves a claim. A cell "
        "gives what the rule measures for its weakest part: a median, a share of runs, a ratio or "
        f"a mean difference. A dash was not rerun.{_signs(study)}"
    )
    if study.draft:
        caption += " A draft leaves most readings out."
    return Table(pd.DataFrame(rows, pd.Index(list(readings), name="Reading"), forked), caption)


@styled
def ratios(study: BaseExperiments) -> Plot:
    labels = {"primary": "Primary reading"} | {n: fork.label for n, fork in study.readings.items()}
    caption = (
        "The leak-free error over the rolling windows under each reading, on one seed. Left of the "
        "dotted line beats the last price. Readings that cannot change it are left out."
    )
    alt = "For each reading, a dot and an interval for the pooled ratio, and a mark for the median."
    return Plot.of(audit.ratio_by_reading(study.ratios.rename(labels)), caption, alt)


def assumptions(study: BaseExperiments) -> Table:
    rows = {}
    for name, mark in study.method.marks():
        value = getattr(study.method, name)
        if isinstance(mark, Assumed):
            others = "; ".join(mark.spell(fork) for fork in mark.forks if fork != value)
            status = "departs" if mark.departs else "assumed"
            rows[mark.label] = [name, status, mark.spell(value), others or None]
        else:
            rows[mark.label] = [name, "stated", spell(value), None]
    columns = ["Name in code", "Status", "Our reading", "Also tried"]
    frame = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("Setting")
    caption = "What the paper leaves open, any point where we depart from it, and what it states."
    return Table(frame.sort_values("Status", kind="stable"), caption)


def series(study: BaseExperiments) -> Table:
    return series_table(study.task, "The series and dates of the main experiment.")


def series_table(task: Task, caption: str) -> Table:
    rows = {}
    for series_name, table in task.prices.items():
        row: dict[str, object] = {}
        for title, span in (("Training", task.train), ("Test", task.test or task.train)):
            dates = table.index[span.rows(table)]
            spelt = dates[[0, -1]].astype(str) if len(dates) else ["–", "–"]
            row |= {title: " to ".join(spelt), f"{title} bars": len(dates)}
        rows[series_name] = row
    frame = pd.DataFrame.from_dict(rows, orient="index").rename_axis("Series")
    return Table(frame, caption, "{:,}")
