"""Results as HTML, for a notebook or as a file. Users' names are escaped, and in no plot."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from jinja2 import Environment

from replicate.figures.exhibit import Plot, Table


class Section(NamedTuple):
    heading: str
    verdict: str
    withheld: bool
    paragraphs: Sequence[str] = ()
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()


class Report(Protocol):
    @property
    def title(self) -> str: ...

    def _repr_html_(self) -> str: ...


# Every rule needs a class of ours, and the colours are translucent,
# since a notebook has a theme of its own.
_REPORT = """<div class="replicate-report tex2jax_ignore mathjax_ignore">
<style>
{{ shared_style | safe }}
.replicate-report { overflow-wrap: anywhere; white-space: normal; }
.replicate-report .heading { font-size: 1.15em; font-weight: bold; margin: 1.4em 0 .4em; }
.replicate-report .banner { border-left: 4px solid #0072b2; background: #0072b214;
                            padding: .7rem 1rem; }
.replicate-report .withheld { border-color: #d55e00; background: #d55e0014; }
.replicate-report .exhibit-table { overflow-x: auto; }
.replicate-report table { border-collapse: collapse; font-size: .9em;
                          font-variant-numeric: tabular-nums; }
.replicate-report :is(th, td) { padding: .3rem .6rem; border-bottom: 1px solid #8884;
                                text-align: left; overflow-wrap: normal; }
.replicate-report td { white-space: nowrap; }
.replicate-report :is(th, td).number { text-align: right; }
.replicate-report figure { margin: 1.5rem 0; }
.replicate-report figcaption { opacity: .8; font-size: .9em; margin: .3rem 0; text-align: left;
  color: inherit; font-weight: inherit; padding: 0; }
.replicate-report img { width: 100%; max-width: 54rem; }
</style>
{% for part in sections %}
<p class="heading" role="heading" aria-level="2">{{ part.heading }}</p>
<p class="banner{{ ' withheld' if part.withheld }}">{{ part.verdict }}</p>
{% for paragraph in part.paragraphs if paragraph %}
<p>{{ paragraph }}</p>
{% endfor %}
{% for table in part.tables %}
<figure><figcaption>{{ table.caption }}</figcaption>{{ table._repr_html_() | safe }}</figure>
{% endfor %}
{% for plot in part.plots %}
<figure><img alt="{{ plot.alt }}" src="data:image/png;base64,{{ base64(plot.png).decode() }}">
<figcaption>{{ plot.caption }}</figcaption></figure>
{% endfor %}
{% endfor %}
</div>
"""
_FILE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ report.title }}</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; max-width: 54rem;
       margin: 2rem auto; padding: 0 1rem; }
h1 { line-height: 1.2; overflow-wrap: anywhere; }
</style>
<script>{{ script | safe }}</script>
<h1>{{ report.title }}</h1>
{{ report._repr_html_() | safe }}
</html>
"""
_JINJA = Environment(autoescape=True, trim_blocks=True)


def _beside(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def html(sections: Sequence[Section]) -> str:
    return _JINJA.from_string(_REPORT).render(
        sections=sections, base64=b64encode, shared_style=_beside("exhibits.css")
    )


def html_file(report: Report) -> str:
    return _JINJA.from_string(_FILE).render(report=report, script=_beside("narrow.js"))
