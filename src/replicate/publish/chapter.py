"""What a chapter's cells call: it opens a study, shows exhibits and hands over its results.

Everything that the publisher needs travels in the metadata of the cells' outputs, so an executed
notebook is the whole record of a run and holds no path.
"""

import ast
from collections.abc import Callable, Mapping
from dataclasses import asdict
from difflib import get_close_matches
from html import escape
from typing import Any

from IPython import get_ipython
from IPython.core.magic import no_var_expand
from IPython.display import HTML, Image, Markdown, display

from replicate.contract import Budget
from replicate.errors import ReplicateError
from replicate.figures.exhibit import Exhibit, Plot, Table
from replicate.publish.notebook import plain_markdown
from replicate.publish.prose import MAGIC, Prose, names_of
from replicate.publish.results import ClaimResult, Results, plain_tables
from replicate.report.words import note_lines
from replicate.studies.audit_exhibits import AuditExhibits
from replicate.studies.dataset import Dataset, Source, load_dataset
from replicate.studies.paper import find_paper
from replicate.studies.tables import tables_of
from replicate.text import key

METADATA = "replicate"
PARAMETERS = ("source", "draft", "settings")


def show(exhibit: Exhibit, name: str, title: str = "", folded: str = "") -> None:
    """Display an exhibit under its title, which is HTML, and its caption."""
    caption = f'<p class="exhibit-caption" id="{escape(name)}">{title}{escape(exhibit.caption)}</p>'
    if isinstance(exhibit, Plot):
        display(HTML(caption))
        attached = {"alt": exhibit.alt, "views": exhibit.views}
        display(Image(exhibit.png, alt=exhibit.alt), metadata={METADATA: attached})
        return
    html = caption + exhibit._repr_html_()
    if folded:
        html = f'<details class="folded"><summary>{escape(folded)}</summary>{html}</details>'
    attached = {"table": name, "csv": exhibit.csv()} if isinstance(exhibit, Table) else {}
    display(HTML(html), metadata={METADATA: attached})


class Page:
    """A page whose results are recorded."""

    def __init__(self, data: Dataset, draft: bool, overrides: Mapping[str, Any]) -> None:
        if not isinstance(draft, bool):
            raise ReplicateError(f"draft is True or False, not {draft!r}")
        self.edition, self.counts = data.edition, Budget().draft() if draft else Budget()
        reasons = {
            "it runs on the sample prices (US indices), not the paper's": data.edition == "sample",
            "it runs on prices other than the paper's": data.edition == "own",
            "some prices come from a mirror": data.mirrored,
            "it lacks the files of the hundred stocks": data.lacks_market,
            "it is a draft, with few seeds and windows": draft,
            f"it changes {', '.join(overrides)}": bool(overrides),
        }
        self.departures = [reason for reason, applies in reasons.items() if applies]
        self.canonical = not self.departures
        self.exhibits: list[str] = []
        self.study: Any = None
        """Its tables are the results."""
        self._evidence: dict[str, str] = {}
        if shell := get_ipython():
            shell.register_magic_function(self.say, "cell", MAGIC.lstrip("%"))
        if self.departures:
            notice = f"This run gives no verdicts: {'; '.join(self.departures)}."
            display(
                HTML(f"<p><strong>{escape(notice)}</strong></p>"),
                metadata={METADATA: {"notice": 1}},
            )
        for series, notes in data.notes.items():
            for line in note_lines(notes):
                display(HTML(f"<p>{escape(series)}. {escape(line)}</p>"))

    @no_var_expand
    def say(self, finding: str, template: str) -> None:
        """Display a cell of prose with this run's numbers, if it is true of this run."""
        prose = Prose(template.strip(), finding.strip())
        if prose.finding and not self.canonical:
            return

        def wanted(name: str) -> bool:
            return any(f"{used}_".startswith(f"{name}_") for used in prose.names)

        names = names_of(self.results(wanted))
        try:
            display(Markdown(plain_markdown(prose.text(names))))
        except ReplicateError as error:
            display(HTML(f"<p><em>This run does not bear out {escape(str(error))}</em></p>"))

    def title(self, name: str) -> str:
        return ""

    def show(self, exhibit: Exhibit, name: str, folded: str = "") -> None:
        """``folded`` hides a table that only a checker needs, behind those words."""
        if (title := self.title(name)) and name not in self.exhibits:
            self.exhibits.append(name)
        claims = getattr(exhibit, "claims", ())
        first = [claim for claim in claims if self._evidence.setdefault(claim, name) == name]
        anchors = "".join(f'<span id="{escape(claim)}"></span>' for claim in first)
        show(exhibit, name, anchors + title, folded)

    def results(self, wanted: Callable[[str], bool] = bool) -> Results:
        """Only the tables and claims that are wanted are computed."""
        tables = tables_of(self.study, wanted) | {"counts": asdict(self.counts)}
        return Results(
            edition=self.edition,
            departures=self.departures,
            exhibits=self.exhibits,
            tables=plain_tables(tables, self.canonical),
        )

    def finish(self) -> None:
        """Hand the results to the publisher."""
        display(HTML(""), metadata={METADATA: {"results": self.results().model_dump_json()}})


class Chapter(Page):
    """One paper's chapter.

    Parameters
    ----------
    slug
        The paper.
    source
        ``"papers"``, ``"sample"``, ``"auto"``, or price files and ``"yahoo:TICKER"`` names.
    draft
        Use few seeds and windows.
    settings
        Changes to the method's settings. Papermill's ``-p NAME VALUE`` sets one too.
    """

    def __init__(
        self,
        slug: str,
        source: Source = "auto",
        draft: bool = False,
        settings: Mapping | None = None,
    ) -> None:
        self.paper = find_paper(slug)
        published = self.paper.method(protocol="as-published")
        method = published.changed(**{**(settings or {}), **_injected_settings()})
        data = load_dataset(self.paper, source, method.layout)
        changes = {name: value for name, value in method if value != getattr(published, name)}
        super().__init__(data, draft, changes)
        experiments = self.paper.study("experiments").Experiments
        self.study = experiments(self.paper, data, method, draft, self.canonical)
        self.audit, self.counts = AuditExhibits(self.study), self.study.counts

    def title(self, name: str) -> str:
        if name not in self.paper.exhibits:
            return ""
        words = "" if name in self.paper.seen else "We have not seen the original. "
        if printed := self.paper.printed.get(name):
            words += f"{printed} "
        label = name.replace("-", " ").capitalize()
        return f"<strong>Our rebuild of the paper's {escape(label)}.</strong> {escape(words)}"

    def finish(self) -> None:
        if missing := [name for name in self.paper.exhibits if name not in self.exhibits]:
            raise ReplicateError(f"the chapter does not show {', '.join(missing)} of paper.toml")
        super().finish()

    def results(self, wanted: Callable[[str], bool] = bool) -> Results:
        results = super().results(
            lambda name: wanted(name) or (name == "rolling" and wanted("skill"))
        )
        for name, claim in self.paper.claims.items():
            if not (wanted(key(name)) or wanted("claims")):
                continue
            _, judgement, stand_in = outcome = self.study.outcome(name)
            results.claims[name] = ClaimResult(
                published=claim.published,
                measured=judgement.weakest.measured,
                verdict=judgement.verdict if self.canonical else None,
                text=outcome.text,
                weakest=judgement.weakest.text,
                parts={key(part): r.measured for part, r in judgement.rulings.items() if part},
                with_no_skill=stand_in and stand_in.weakest.measured,
                verdict_with_no_skill=stand_in and stand_in.verdict if self.canonical else None,
                readings=len(verdicts := self.study.verdicts_of(name)),
                same_verdict=verdicts.count(judgement.verdict) if self.canonical else None,
            )
        own: Any = results.tables.get("rolling", {}).get("leak_free", {})
        results.skill = own.get("verdict")
        for name in ("informative", "information_p_value", "break_even_bp"):
            setattr(results, name, own.get(name))
        results.settings = self.study.method.model_dump(mode="json")
        return results


def _injected_settings() -> dict[str, Any]:
    """Papermill's parameters beyond the notebook's own, which it would otherwise ignore."""
    shell = get_ipython()
    cells = (
        [cell for cell in shell.user_ns["In"] if cell.startswith("# Parameters\n")] if shell else []
    )
    names = [
        node.targets[0].id
        for node in ast.parse(cells[-1] if cells else "").body
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    ]
    extra = [name for name in names if name not in PARAMETERS]
    for name in extra:
        if close := get_close_matches(name, PARAMETERS, 1, cutoff=0.75):
            raise ReplicateError(f"there is no parameter {name!r}; did you mean {close[0]!r}?")
    return {name: shell.user_ns[name] for name in extra} if shell else {}
