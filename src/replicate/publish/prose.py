"""Fill a page's prose with computed numbers, and hold its findings to the computed verdicts.

Prose is a Jinja template. That of a cell with a ``finding`` is shown by a canonical run alone, and
a build fails unless the expression in the finding is true.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined, TemplateError, nodes
from nbformat import NotebookNode

from replicate.errors import ReplicateError
from replicate.figures.exhibit import claim_link, marked, p_value
from replicate.publish.results import Results
from replicate.text import key

MAGIC = "%%prose"
"""A code cell that starts with this is prose, and the rest of that line is its finding."""


def _fixed(value: float | None, digits: int = 2) -> str:
    return "undefined" if value is None else f"{value:,.{digits}f}".replace("-", "−")


def _per_cent(share: float, digits: int = 0) -> str:
    return f"{_fixed(100 * share, digits)}%"


# LaTeX is full of "{#", so Jinja's comments get other marks.
_JINJA = Environment(
    undefined=StrictUndefined,
    trim_blocks=True,
    comment_start_string="{##",
    comment_end_string="##}",
)
_JINJA.filters |= {
    "f": _fixed,
    "pct": _per_cent,
    "p": lambda value: "p < 0.001" if value < 0.001 else f"p = {p_value(value)}",
    "p_value": p_value,
    "badge": marked,
    "claim_link": claim_link,
}


class Prose(NamedTuple):
    template: str
    finding: str = ""

    @classmethod
    def of(cls, cell: NotebookNode) -> "Prose":
        return cls(cell.source, cell.metadata.get("finding", ""))

    @property
    def depends_on_the_run(self) -> bool:
        return bool(self.finding or re.search(r"\{[{%]", self.template))

    @property
    def names(self) -> list[str]:
        """Those that it uses, the finding's first."""
        whole = _JINJA.parse(f"{{{{ {self.finding or True} }}}}{self.template}")
        return list(dict.fromkeys(node.name for node in whole.find_all(nodes.Name)))

    def text(self, names: Mapping[str, Any]) -> str:
        """With its numbers. It raises if a name is unknown, or the finding is false."""
        try:
            if _JINJA.compile_expression(self.finding or "True", undefined_to_none=False)(names):
                return _JINJA.from_string(self.template).render(names)
            used = Prose("", self.finding).names
            values = ", ".join(f"{name}={names.get(name)}"[:120] for name in used)
            problem = f" needs {self.finding}, but {values}"
        except (TemplateError, TypeError) as error:
            problem = f": {error}"
        raise ReplicateError(f"“{self.template.strip()[:60]}…”{problem}")


def names_of(results: Results) -> dict[str, Any]:
    """What prose can name: each table, each claim (as ``esn_1``), ``skill`` and ``settings``.

    A cell is ``table.row.column``, or the same with underscores.
    """
    cells = {"_".join(names): value for names, value in results.cells()}
    claims = {key(name): claim for name, claim in results.claims.items()}
    whole = {"claims": results.claims, "skill": results.skill, "settings": results.settings}
    return cells | results.tables | claims | whole


def fill(name: str, notebook: NotebookNode, names: Mapping[str, Any], canonical: bool) -> None:
    """Render the Markdown cells in place."""
    notebook.cells = [c for c in notebook.cells if canonical or not Prose.of(c).finding]
    broken = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            try:
                cell.source = Prose.of(cell).text(names)
            except ReplicateError as error:
                broken.append(f"  {error}")
    if broken:
        if names.get("leaks_leak_free_leaks"):
            broken.append("  The method looks ahead, so it has no verdict on its skill.")
        raise ReplicateError(
            "\n".join([f"page {name}: the prose and the results have parted", *broken])
        )
