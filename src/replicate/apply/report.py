"""A run as one HTML file. Users' names go into its text, escaped, and never into its plots."""

from base64 import b64encode

import numpy as np
from jinja2 import Environment

from replicate.apply.outcome import Outcome, SeriesOutcome
from replicate.figures.exhibit import Plot
from replicate.figures.forecasts import forecast_lines, skill_dots
from replicate.figures.style import canvas, colour, styled
from replicate.models.baselines import LAST_PRICE

DRAWN = 120
"""Over more forecasts than this, the lines merge."""

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ run.title }}</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; max-width: 54rem;
       margin: 2rem auto; padding: 0 1rem; }
h1, h2 { line-height: 1.2; overflow-wrap: anywhere; }
h2 { margin-top: 2.5rem; }
.verdict { border-left: 4px solid #0072b2; background: #eef6fb; padding: .7rem 1rem; }
.withheld { border-color: #d55e00; background: #fdf1e7; }
.exhibit-table { overflow-x: auto; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #ddd; text-align: left;
         white-space: nowrap; }
.number { text-align: right; }
figure { margin: 1.5rem 0; }
figcaption { color: #555; font-size: .9rem; margin: .3rem 0; }
img { width: 100%; }
</style>
<h1>{{ run.title }}</h1>
{% if run.caution %}<p>{{ run.caution }}</p>{% endif %}
{% for name, one in run.series.items() %}
<h2>{{ name }}</h2>
<p class="verdict{{ '' if one.skill else ' withheld' }}">{{ one.verdict }}</p>
<p>{{ one.scope }} {{ one.outlook }}</p>
{% for table in one.exhibits() %}
<figure><figcaption>{{ table.caption }}</figcaption>{{ table._repr_html_() | safe }}</figure>
{% endfor %}
{% for plot in plots(one) %}
<figure><img alt="{{ plot.alt }}" src="data:image/png;base64,{{ base64(plot.png).decode() }}">
<figcaption>{{ plot.caption }}</figcaption></figure>
{% endfor %}
{% endfor %}
</html>
"""


def html_report(outcome: Outcome) -> str:
    page = Environment(autoescape=True, trim_blocks=True).from_string(_PAGE)
    return page.render(run=outcome, plots=_plots, base64=b64encode)


@styled
def _plots(one: SeriesOutcome) -> list[Plot]:
    latest = {model: one.tables[model].tail(DRAWN) for model in (LAST_PRICE, one.protocol)}
    # A diverged forecast would overflow the axis.
    latest = {
        model: table.assign(forecast=table["forecast"].where(table["forecast"].abs() < 1e100))
        for model, table in latest.items()
    }
    lines = Plot.of(
        forecast_lines(latest, one.target.capitalize()),
        f"The last {len(latest[LAST_PRICE])} forecasts. Following the price is easy: the last "
        "price does that too.",
        f"Lines of the actual {one.target}, the method's forecast and the last price, by date.",
    )
    bounds = one.comparison[["relative_rmse", "low", "high"]]
    skills = one.comparison[(np.isfinite(bounds) & (bounds > 0)).all(axis=1)]
    if one.skill is None or skills.empty:
        return [lines]
    figure, axes = canvas(height=2.3)
    skill_dots(axes, skills, [colour(model) for model in skills.index])
    caption = "Relative RMSE with its 90% interval. Left of the dotted line beats the last price."
    return [lines, Plot.of(figure, caption, "A dot and an interval for each model's error.")]
