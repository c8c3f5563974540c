"""The results of all the papers together: the scorecard and its picture."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.stats.multitest import multipletests

from replicate.evaluation.skill import LEVEL
from replicate.figures.exhibit import SIGNS, as_png
from replicate.figures.style import BLACK, PALE, canvas, colour, label, legend_above, styled
from replicate.figures.worth import answer_panels
from replicate.publish.prose import names_of
from replicate.publish.results import COMPARISON, Results
from replicate.studies.market import has_paid
from replicate.studies.paper import Paper, all_papers
from replicate.studies.showing import COST

_NUMBERS = (
    "relative_rmse low high rank_correlation correlation_margin break_even_at_open_bp gain_p_value"
)
_FILLS = {"reproduced": "#a9d6ee", "inconclusive": PALE, "not reproduced": "#f5c08a"}


def scorecard(results: Mapping[str, Results]) -> dict[str, Any]:
    """The names that the pages around the chapters can use."""
    papers = {slug: paper for slug, paper in all_papers().items() if slug in results}
    names = {slug: names_of(results[slug]) for slug in papers}
    p_values = [names[slug]["rolling"]["leak_free"]["p_value"] for slug in papers]
    p_values = [1.0 if p is None else p for p in p_values]
    adjusted = multipletests(p_values, method="holm")[1] if p_values else []
    market = names_of(results[COMPARISON]) if COMPARISON in results else {}
    rows = [
        names[slug]
        | {
            "paper": paper,
            "holm_p_value": holm,
            "holm_skill": results[slug].skill
            and (results[slug].skill if holm < LEVEL else "no different"),
        }
        for (slug, paper), holm in zip(papers.items(), adjusted, strict=True)
    ]
    claims = [
        (paper.claims[name], found)
        for slug, paper in papers.items()
        for name, found in results[slug].claims.items()
        if name in paper.claims  # a draft shows the recorded results, whose claims may be gone
    ]
    reported, ours = (
        Counter(found.verdict for claim, found in claims if claim.our_test == ours)
        for ours in (False, True)
    )
    back = [found for _, found in claims if found.verdict == "reproduced"]
    cheap = sum(found.verdict_with_no_skill == "reproduced" for found in back)
    skills = Counter(row["holm_skill"] for row in rows)
    headline = (
        f"Run without look-ahead, {skills['better'] or 'none'} of the {len(rows)} methods "
        f"{'beat' if skills['better'] > 1 else 'beats'} the last known price, and "
        f"{'all' if skills['worse'] == len(rows) else skills['worse']} do worse. "
        f"Of {reported.total()} results that the papers report, "
        f"{reported['reproduced']} come back, "
        f"{reported['not reproduced']} do not and {reported['inconclusive']} are inconclusive. "
        f"Of our own {ours.total()} tests of their remarks, {ours['reproduced']} pass. "
        f"A forecast with no skill also passes {cheap} of those {len(back)} that hold."
    )
    found = {"scorecard": rows, "headline": headline}
    if "tally" in market:
        tally, sample = market["tally"], market["sample"]
        found["market_headline"] = (
            f"On {sample['stocks']} stocks, {tally['methods_informative'] or 'none'} of the "
            f"{len(rows)} can be shown to rank tomorrow's returns. Of {sample['models']} models "
            f"with the repairs and rivals, {tally['informative']} can, and "
            f"{tally['verdicts_paid'] or 'none'} would have paid a cost of {sample['cost']} basis "
            "points a trade."
        )
    return names | found


@styled
def picture(results: Mapping[str, Results]) -> bytes:
    """Four questions for each paper. The last three are asked of the market, if there is one."""
    papers = {slug: paper for slug, paper in all_papers().items() if slug in results}
    market: Any = results[COMPARISON].tables.get("market", {}) if COMPARISON in results else {}
    on_the_market = bool(market) and papers.keys() <= market.keys()
    figure, grid = canvas(2, 2, height=3.4 + 0.5 * len(papers), sharey=True)
    (back, error), (known, paid) = grid
    _claims_panel(back, [(paper, results[slug]) for slug, paper in papers.items()])
    for offset, model, marker in ((-0.15, "leak_free", "s"), (0.15, "repaired", "D")):
        found = [
            market[slug + "_repaired" * (model == "repaired")]
            if on_the_market
            else results[slug].tables["rolling"][model]
            for slug in papers
        ]
        rows = pd.DataFrame(found).reindex(columns=["verdict", "informative", *_NUMBERS.split()])
        leaking = [names_of(results[slug]).get(f"leaks_{model}_leaks") for slug in papers]
        rows = rows[~pd.Series(leaking, dtype=bool)].reindex(rows.index)
        rows = rows.astype(dict.fromkeys(_NUMBERS.split(), float)).assign(verdict_paid=has_paid)
        places, line = np.arange(len(papers)) + offset, colour(label(model))
        answer_panels((error, known, paid), places, rows, [line] * len(papers), COST, marker)
        paid.plot([], [], marker, color=line, mfc="white", label=label(model))
    paid.plot([], [], "o", color=BLACK, label="A filled mark is a yes")
    where = "On a hundred stocks" if on_the_market else "On its own series"
    back.set_title("Does it come back?\nEach claim, the main one first")
    error.set_title(f"Is its error smaller?\n{where}")
    known.set_title(f"Does it know anything?\n{where}")
    paid.set_title(f"Would it have paid?\n{where}")
    back.set_yticks(range(len(papers)), [paper.name for paper in papers.values()])
    back.set(ylim=(max(len(papers), 1) - 0.5, -0.5))
    for axes in grid.flat:
        axes.grid(False, axis="y")
    legend_above(figure, paid)
    return as_png(figure)


def _claims_panel(axes: Any, papers: list[tuple[Paper, Results]]) -> None:
    for row, (paper, found) in enumerate(papers):
        names = sorted(found.claims, key=lambda name: name != paper.headline)
        for place, name in enumerate(names):
            verdict: Any = found.claims[name].verdict
            box = {"boxstyle": "round,pad=0.35", "fc": _FILLS[verdict], "lw": 0 if place else 1.2}
            axes.text(
                place, row, SIGNS[verdict], bbox=box, ha="center", va="center", family="monospace"
            )
    most = max((len(found.claims) for _, found in papers), default=1)
    key = "   ".join(
        f"{sign} {word}"
        for sign, word in zip(SIGNS.values(), ("yes", "inconclusive", "no"), strict=True)
    )
    axes.set(xlim=(-0.7, max(most, 5) - 0.3), xticks=[], xlabel=key)
    axes.spines["bottom"].set_visible(False)
