"""Results as sentences and as JSON values."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from replicate.evaluation.answers import Worth
from replicate.evaluation.information import FEWEST_DATES, Information
from replicate.evaluation.skill import FEWEST_ORIGINS, LEVEL, Skill
from replicate.figures.exhibit import Table, p_value
from replicate.figures.forecasts import ratio
from replicate.figures.style import AS_PUBLISHED, LEAK_FREE, REPAIRED
from replicate.figures.worth import a_year
from replicate.prices.intake import Note

LOOKS_AHEAD, MAY_LOOK_AHEAD = "Looks ahead", "May look ahead"
SHORT_TEST = 100

NAMES = {
    LEAK_FREE: "“Leak-free” is the model under test, with each forecast made from earlier prices "
    "alone.",
    REPAIRED: "“Repaired” is the model under test: the paper's learner, on returns, and from "
    "earlier prices alone.",
}
RIVALS = (
    "“Last price” forecasts no change; ARIMA, SVM and classic BP are standard models of returns. "
    "RMSE is the root mean squared error, MAE the mean absolute error, and bp are hundredths of a "
    "per cent."
)
WHY_NO_VERDICT = {
    AS_PUBLISHED: "The as-published protocol may look at the test period, so its errors are no "
    "evidence of skill.",
    LOOKS_AHEAD: "A forecast changes when only later prices do, so its errors are no evidence of "
    "skill.",
    MAY_LOOK_AHEAD: "A leak could not be ruled out, so its errors are no evidence of skill.",
}


def p_in_words(value: float) -> str:
    return f"p={p_value(value)}".replace("=<", "<")


def verdict_in_words(skill: Skill) -> str:
    mended = f"{ratio(skill.without_doubts)} with the doubtful bars mended"
    if skill.verdict is None and skill.origins >= FEWEST_ORIGINS:
        if math.isnan(skill.without_doubts):
            return (
                "No verdict: the price moves so seldom that even a perfect forecast could not win."
            )
        return (
            "No verdict, since it would hang on bars that may be wrong: the error is "
            f"{ratio(skill.relative_rmse)} times the last price's, and {mended}."
        )
    if skill.verdict is None:
        return (
            f"The test is too short to tell: a verdict needs {FEWEST_ORIGINS} forecast origins, "
            f"and it has {skill.origins}."
        )
    opening = {
        "better": "Better than the last price",
        "worse": "Worse than the last price",
        "no different": "No different from the last price",
    }[skill.verdict]
    if not math.isfinite(skill.relative_rmse):
        return f"{opening}: some of its forecasts diverge."
    words = (
        f"{opening}: its error is {ratio(skill.relative_rmse)} times as large, and it wins "
        f"{skill.windows_won:,} of {skill.windows:,} windows ({p_in_words(skill.p_value)})."
    )
    if not math.isnan(skill.without_doubts):
        words += f" The ratio is {mended}, and the verdict is the same."
    if skill.verdict == "no different" and skill.origins < SHORT_TEST:
        words += (
            f" With {skill.origins} forecast origins, the test is too short to tell unless the "
            "difference is large."
        )
    return words


def information_in_words(found: Information) -> str:
    if math.isnan(found.rank_correlation):
        return f"Whether it is informative cannot be told from under {FEWEST_DATES} dates."
    if found.informative is None:
        return "Whether it is informative would hang on bars that may be wrong."
    if not found.correlation_margin and not found.informative:
        return "Not informative: it forecasts the same move every time."
    measured = (
        f"the rank correlation of forecast and actual returns is {found.rank_correlation:.3f} "
        f"({p_in_words(found.information_p_value)})."
    )
    if found.informative:
        return f"Informative: {measured}"
    return (
        f"Not informative: {measured} One under {found.smallest_correlation:.2g} could go unseen."
    )


def payoff_in_words(worth: Worth, cost: float | None = None) -> str:
    paid, ledgers = worth.payoff, worth.ledgers
    if not ledgers:
        return "It gives no reason to trade."

    def ends(gain: float) -> str:
        yearly = f" ({abs(a_year(gain, paid.years)):.1%} a year)" if paid.years >= 2 else ""
        return f"{abs(gain):,.1%}{yearly} {'ahead' if gain > 0 else 'behind'}"

    def result(time: str) -> str:
        found = ledgers[time]
        text = f"ends {ends(found.gain())}"
        if found.break_even == math.inf:
            text += ", which no cost would erase"
        elif found.break_even:
            text += f", which {found.break_even:,.1f} bp a trade would erase"
        if cost is not None:
            text += f"; at {cost:g} bp it ends {ends(found.gain(cost))}"
        return text

    rule = "Holding only when the forecast is up, against always holding,"
    if worth.outline.among_many:
        rule = "Holding the fifth with the highest forecasts, against all in equal parts,"
    words = [f"{rule} trades {paid.turnover:.0%} of the wealth a bar."]
    words.append(f"Trading free at the close that it reads, it {result('close')}.")
    if "open" in ledgers:
        words.append(f"At the next open, it {result('open')}.")
    if [*ledgers.values()][-1].break_even:
        chance = "more than luck" if paid.gain_p_value < LEVEL else "within luck"
        words.append(f"That last gain is {chance} ({p_in_words(paid.gain_p_value)}).")
    return " ".join(words)


def note_lines(notes: Sequence[Note]) -> list[str]:
    marks = {"left out": "Left out:", "adjusted": "Adjusted", "doubtful": "Doubtful, and kept:"}
    return [f"{marks[note.kind]} {note.text}." for note in notes]


def table_in_text(table: Table) -> str:
    cells = table.text()
    rows = [list(cells.columns), *cells.to_numpy().tolist()]
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows
    )


def json_ready(value: Any) -> Any:
    """Plain values alone. JSON has no NaN or infinity, so they become null."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: json_ready(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
