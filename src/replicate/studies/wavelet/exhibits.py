"""The wavelet paper's figures and tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from replicate.evaluation.metrics import median_run
from replicate.figures import diagrams
from replicate.figures.exhibit import Plot, Table
from replicate.figures.forecasts import error_table, forecast_lines
from replicate.figures.movable import Axis, Line, Slider, View, movable
from replicate.figures.style import (
    BLACK,
    BLUE,
    GREY,
    LAST_PRICE,
    REBUILT,
    SKY,
    VERMILION,
    canvas,
    colour,
    label,
    legend_above,
    styled,
)
from replicate.models.mallat import mallat
from replicate.studies.audit_exhibits import placebo_plot
from replicate.studies.claim_exhibits import series_table
from replicate.studies.wavelet.bands import band_names
from replicate.studies.wavelet.experiments import VARIABLE, Experiments, median_errors
from replicate.studies.wavelet.method import HIGH_BANDS


@styled
def flow() -> Plot:
    steps = [
        ["Closes, cut by the temporal type"],
        ["Mallat decomposition into bands"],
        ["Low bands", "High bands d1, d2, d3"],
        ["A fixed number of inputs and units", "A swarm picks inputs and units"],
        ["Train a network on each band", "Train a network on each band"],
        ["Add up the bands' forecasts"],
    ]
    alt = "A flow chart: closes are split into bands, each band is forecast, and these are summed."
    return Plot.of(
        diagrams.flow_chart(steps), "Only the high bands, on the right, get a swarm.", alt
    )


@styled
def bands(study: Experiments) -> Plot:
    close, method = study.close, study.method
    rows = dict(
        zip(band_names(method.levels), mallat(close, method.wavelet, method.levels), strict=True)
    )
    figure, panels = canvas(len(rows) + 1, height=0.85 * (len(rows) + 1), sharex=True)
    for axes, (name, values) in zip(panels, ({"Close": close} | rows).items(), strict=True):
        axes.plot(close.index, values, lw=0.8, color=VERMILION if name in HIGH_BANDS else BLACK)
        axes.set_ylabel(name, rotation=0, ha="right", va="center")
    figure.supylabel(study.dataset.unit.capitalize(), fontsize=9.5)
    figure.align_ylabels()
    caption = (
        f"{study.series} and its bands, which add up to it. The swarm works on the orange ones."
    )
    return Plot.of(figure, caption, "Stacked lines, from a smooth trend down to fast noise.")


@styled
def swarm_fitness(study: Experiments, band: str) -> Plot:
    generations = study.method.generations
    figure, axes = canvas(height=2.1)
    searches = [found[band] for found in study.searches]
    shown = searches[median_run([search.history[generations] for search in searches])]
    for search in searches:
        [others] = axes.plot(search.history, drawstyle="steps-post", color="#c8c8c8")
    others.set_label("Other searches")
    axes.plot(shown.history, drawstyle="steps-post", color=VERMILION, label="Median search")
    axes.axvline(generations, color=BLACK, ls="--", lw=1, label="The paper stops")
    axes.set(xlabel="Generation", ylabel=f"Best MSE on {band}")
    axes.grid(False)
    legend_above(figure, axes)
    inputs, hidden = shown.winner(generations)
    caption = (
        f"Our median search on {band} picks {inputs} inputs and {hidden} hidden units. A search "
        "that had settled would be level to the right of the dashed line."
    )
    return Plot.of(figure, caption, "Staircase lines of the best error, falling and then level.")


@styled
def training_error(study: Experiments, band: str) -> Plot:
    figure, axes = canvas(height=2.1)
    for (name, curves), line in zip(study.training_curves.items(), (VERMILION, SKY), strict=True):
        axes.plot(curves[band], color=line, lw=1, label=label(name))
    axes.set(xlabel="Epoch", ylabel=f"Training MSE on {band}", yscale="log")
    legend_above(figure, axes)
    caption = (
        f"Our median runs' training on {band}, in {study.dataset.unit} squared. Compare where they "
        f"end with each other, and with the goal of {study.method.goal:g}."
    )
    return Plot.of(figure, caption, "Two errors that fall fast, then slowly.")


@styled
def forecast(study: Experiments, model: str) -> Plot:
    runs = {label(name): runs for name, runs in study.forecasts.items()}[model]
    name = REBUILT if model == label(VARIABLE) else f"{model}, rebuilt"
    lines = {name: runs, LAST_PRICE: runs.assign(forecast=runs["last"]).query("seed == 0")}
    caption = (
        f"{model}, with the whole series decomposed at once: our median run, with the central 90% "
        "of runs shaded. See whether it turns with the index, or a day late like the last price."
    )
    alt = "The actual close and the forecast, with the last price one day behind."
    return Plot.of(forecast_lines(lines, f"Close ({study.dataset.unit})"), caption, alt)


def errors_table(study: Experiments) -> Table:
    caption = f"Our median runs' errors on the test days, in {study.dataset.unit}."
    return error_table(study.median_errors, caption)


def further_series(study: Experiments) -> Table:
    caption = "Not having the paper's dates for them, we use those of the main series."
    tables = [series_table(task, caption) for task in study.further_tasks.values()]
    return Table(pd.concat([table.frame for table in tables]), caption, "{:,}")


def further_errors(study: Experiments) -> Table:
    scores = pd.concat(
        {series: median_errors(models) for series, models in study.further_forecasts.items()}
    )
    caption = "Our median runs' errors, each series in its own units. Compare rows within a series."
    table = error_table(scores.droplevel(0), caption)
    series = scores.index.get_level_values(0).rename("Series")
    return replace(table, frame=table.frame.reset_index().set_axis(series))


@styled
def surfaces(study: Experiments) -> Plot:
    method = study.method
    figure, panels = canvas(1, len(HIGH_BANDS), height=3.5, sharey=True)
    (left, right), (bottom, top) = method.input_range, method.hidden_range
    extent = (left - 0.5, right + 0.5, bottom - 0.5, top + 0.5)
    for axes, (band, search) in zip(panels, study.searches[0].items(), strict=True):
        assert search.surface is not None
        worst = np.quantile(search.surface, 0.9)
        image = axes.imshow(
            search.surface.T, "cividis", vmax=worst, origin="lower", extent=extent, aspect="auto"
        )
        figure.colorbar(image, location="bottom", label="Training MSE", extend="max")
        marker = {"mec": BLACK, "clip_on": False}
        axes.plot(
            *search.path[: method.generations + 1].T,
            "o-",
            color=VERMILION,
            label="One search's best so far",
            **marker,
        )
        others = np.array([found[band].winner(method.generations) for found in study.searches[1:]])
        axes.plot(*others.T, "s", ms=5, color=SKY, label="Other searches' winners", **marker)
        axes.plot(
            *study.paper.published["structures"][band],
            "*",
            ms=14,
            color="white",
            label="The paper's choice",
            **marker,
        )
        axes.set(title=band, xlabel="Inputs")
        axes.grid(False)
    panels[0].set_ylabel("Hidden units")
    panels[0].yaxis.set_major_locator(MaxNLocator(integer=True))
    legend_above(figure, panels[0])
    caption = (
        "Every structure's training error from one start; darker is better. If structure alone "
        "decided the error, neighbours would look alike and the searches would agree."
    )
    alt = "Three speckled heat maps, with the swarms' winners scattered over them."
    return Plot.of(figure, caption, alt)


@styled
def reach(study: Experiments) -> Plot:
    """How far back one price moves the bands."""
    change, wavelet, levels = study.ripple, study.method.wavelet, study.reach["levels"]
    days = np.arange(-study.reach["days"], 1)
    figure, (top, bottom) = canvas(2, height=3.6, sharex=True)
    top.plot(days, change[-1], "o-", ms=3, color=VERMILION)
    top.set(title="Change in d1", ylabel="Points")
    largest = np.abs(change).max(axis=0)
    bottom.bar(days[largest > 1e-14], largest[largest > 1e-14], color=VERMILION, log=True)
    bottom.set(
        title="Largest change in any band",
        xlabel="Days from the price that is raised",
        ylabel="Points",
    )
    caption = (
        f"Raise one close by one point, and band values on earlier days move ({wavelet}, {levels} "
        "levels). A network that reads those values is reading that close."
    )
    alt = "A ripple that spreads backwards in time from the changed day, fading slowly."
    return Plot.of(figure, caption, alt)


def moving_cut(study: Experiments) -> Plot:
    """A band's past, as it looks when the series is cut at each of its last days."""
    close, method = study.close, study.method
    names, shown = band_names(method.levels)[::-1], close.index[-60:]
    cuts = shown[20:]

    def bands_until(cut: pd.Timestamp) -> pd.DataFrame:
        known = close[:cut]
        values = mallat(known, method.wavelet, method.levels)[::-1].T
        return pd.DataFrame(values, known.index, names).reindex(shown)

    seen = [bands_until(cut) for cut in cuts]

    def view(cut: int, band: int) -> View:
        then, later = seen[cut][names[band]], seen[-1][names[band]]
        lines = {
            "From the whole series": Line(later, VERMILION),
            "From prices up to the cut": Line(then, BLUE, "joined points"),
        }
        before, after = then[cuts[cut]], later[cuts[cut]]
        return View(lines, f"On the day of the cut: {before:.4g} then, {after:.4g} with hindsight.")

    start = int(cuts.searchsorted(study.task.train.last))
    sliders = [Slider("Cut", list(cuts.astype(str)), start), Slider("Band", names, 2)]
    caption = (
        "One band, computed twice. The blue line knows no price after the cut, where it ends. Any "
        "gap between the two lines is information from later days."
    )
    alt = "Two wavy lines that agree at first, and part just before the shorter one ends."
    return movable(sliders, view, Axis("Date"), Axis(study.dataset.unit.capitalize()), caption, alt)


@styled
def edge(study: Experiments) -> Plot:
    """What each protocol's network is shown on the test days."""
    figure, axes = canvas(height=2.8)
    dates = study.prices[study.series].index[study.task.origins(study.series)]
    for name, method in study.protocols.items():
        seen = method.bands(study.task, study.series)["d1"].latest[:, -1]
        axes.plot(dates, seen, "o-", ms=3, color=colour(label(name)), label=label(name))
    axes.axhline(0, color=GREY, lw=0.8)
    axes.set(xlabel="Origin", ylabel=f"Newest value of d1 ({study.dataset.unit})")
    legend_above(figure, axes)
    caption = (
        "The newest input to the d1 network, computed with the later days and without them. If "
        "there were no leak, the two lines would be one."
    )
    return Plot.of(figure, caption, "Two zigzag lines that often disagree.")


def band_errors(study: Experiments) -> Table:
    """Where the test error comes from."""
    frame = study.band_errors.rename(index={"fast": "d1 to d3", "all": "All"}, columns=label)
    caption = (
        f"Test RMSE by band in {study.dataset.unit}: the median over runs. Look for the band with "
        "the largest error."
    )
    return Table(frame.rename_axis("Band"), caption, "{:.2f}")


def linear_placebo(study: Experiments) -> Plot:
    return placebo_plot(study.linear_placebos, "A linear regression on each band")


def temporal_types(study: Experiments) -> Table:
    """The paper defines weeks and months too, though it runs only days."""
    frame = study.temporal_types.rename(index=str.capitalize, columns=label)
    caption = (
        "RMSE over the last price's in the final window of each temporal type, "
        "with the structures found for days. Under 1 beats the last price."
    )
    return Table(frame.rename_axis("Temporal type"), caption, "{:.2f}")
