"""The wavelet paper's figures and tables."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from replicate.evaluation import metrics
from replicate.evaluation.windows import rolling_windows
from replicate.figures import diagrams
from replicate.figures.exhibit import Plot, Table, key
from replicate.figures.forecasts import error_table, forecast_lines
from replicate.figures.style import (
    AS_PUBLISHED,
    BLACK,
    GREY,
    SKY,
    VERMILION,
    canvas,
    colour,
    legend_above,
    styled,
)
from replicate.models.baselines import LAST_PRICE
from replicate.models.mallat import mallat
from replicate.studies.audit import PROTOCOLS, placebo_plot
from replicate.studies.claim_exhibits import series_table
from replicate.studies.wavelet.bands import band_names
from replicate.studies.wavelet.experiments import TRADITIONAL, VARIABLE, Experiments
from replicate.studies.wavelet.method import HIGH_BANDS
from replicate.studies.wavelet.rivals import LinearBands


def _close(study: Experiments) -> pd.Series:
    table = study.prices[study.series]
    return table["close"].iloc[study.task.whole.rows(table)]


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
    return Plot.of(diagrams.flow_chart(steps), "The variable-structure model.", alt)


@styled
def bands(study: Experiments) -> Plot:
    close, method = _close(study), study.method
    rows = dict(
        zip(band_names(method.levels), mallat(close, method.wavelet, method.levels), strict=True)
    )
    figure, panels = canvas(len(rows) + 1, height=0.85 * (len(rows) + 1), sharex=True)
    for axes, (name, values) in zip(panels, ({"Close": close} | rows).items(), strict=True):
        axes.plot(close.index, values, lw=0.8, color=VERMILION if name in HIGH_BANDS else BLACK)
        axes.set_ylabel(name, rotation=0, ha="right", va="center")
    figure.supylabel(study.data.unit.capitalize(), fontsize=9.5)
    figure.align_ylabels()
    caption = (
        f"{study.series} and its bands, which add up to it. The swarm works on the orange ones."
    )
    return Plot.of(figure, caption, "Stacked lines, from a smooth trend down to fast noise.")


@styled
def swarm_fitness(study: Experiments, band: str) -> Plot:
    generations = study.method.generations
    figure, axes = canvas(height=2.1)
    for seed, found in reversed(list(enumerate(study.searches))):
        line = {
            "color": "#c8c8c8" if seed else VERMILION,
            "label": "Other seeds" if seed == 1 else None,
        }
        axes.plot(
            found[band].history,
            drawstyle="steps-post",
            **line | ({} if seed else {"label": "Seed 0"}),
        )
    axes.axvline(generations, color=BLACK, ls="--", lw=1, label="The paper stops")
    axes.set(xlabel="Generation", ylabel=f"Best MSE on {band}")
    axes.grid(False)
    legend_above(figure, axes)
    inputs, hidden = study.searches[0][band].winner(generations)
    caption = f"The swarm on {band}. Seed 0 picks {inputs} inputs and {hidden} hidden units."
    return Plot.of(figure, caption, "Staircase lines of the best error, falling and then level.")


@styled
def training_error(study: Experiments, band: str) -> Plot:
    figure, axes = canvas(height=2.1)
    numbers = {}
    models = {VARIABLE: study.searched(study.method.protocol), TRADITIONAL: study.traditional}
    for (name, method), line in zip(models.items(), (VERMILION, SKY), strict=True):
        errors = study.first_run(method)[1].details[study.series]["errors"][band]
        axes.plot(errors, color=line, lw=1, label=name)
        numbers[f"final_mse_{key(name)}_{band}"] = errors[-1]
    axes.set(xlabel="Epoch", ylabel=f"Training MSE on {band}", yscale="log")
    legend_above(figure, axes)
    caption = (
        f"Training on {band}, in {study.data.unit} squared. The goal is {study.method.goal:g}."
    )
    return Plot.of(figure, caption, "Two errors that fall fast, then slowly.", numbers)


@styled
def forecast(study: Experiments, model: str) -> Plot:
    table = study.forecasts[model][0]
    name = AS_PUBLISHED if model == VARIABLE else model
    lines = {name: table, LAST_PRICE: table.assign(forecast=table["last"])}
    caption = f"{model} on the test days, with the whole series decomposed at once."
    alt = "The actual close and the forecast, with the last price one day behind."
    return Plot.of(forecast_lines(lines, f"Close ({study.data.unit})"), caption, alt)


def errors_table(study: Experiments) -> Table:
    tables = {model: runs[0] for model, runs in study.forecasts.items()}
    return error_table(tables, f"Seed 0's errors on the test days, in {study.data.unit}.", "seed0")


def further_series(study: Experiments) -> Table:
    caption = "The further series. The paper's table is lost, so we use the index's dates."
    tables = [series_table(task, caption, "further") for task in study.further_tasks.values()]
    return Table(pd.concat([table.frame for table in tables]), caption, "{:,}")


def further_errors(study: Experiments) -> Table:
    frames = []
    for series, models in study.further_forecasts.items():
        tables = {model: runs[0] for model, runs in models.items()}
        frame = error_table(tables, "", "").frame.reset_index()
        frames.append(frame.set_axis(pd.Index([series] * len(frame), name="Series")))
    frame = pd.concat(frames)
    formats = dict(zip(frame.columns[1:], ["{:.3f}", "{:.3f}", "{:.2f}", "{:.2f}"], strict=True))
    return Table(frame, "Seed 0's errors on the further series, each in its own units.", formats)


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
            label="Seed 0's best so far",
            **marker,
        )
        others = np.array([found[band].winner(method.generations) for found in study.searches[1:]])
        axes.plot(*others.T, "s", ms=5, color=SKY, label="Other seeds' winners", **marker)
        axes.plot(
            *study.paper.published["structures"][band],
            "*",
            ms=14,
            color="white",
            label="Published",
            **marker,
        )
        axes.set(title=band, xlabel="Inputs")
        axes.grid(False)
    panels[0].set_ylabel("Hidden units")
    panels[0].yaxis.set_major_locator(MaxNLocator(integer=True))
    legend_above(figure, panels[0])
    caption = "Seed 0's training error for every structure; darker is better."
    alt = "Three speckled heat maps, with the swarms' winners scattered over them."
    numbers: dict[str, float] = {"structures": (right - left + 1) * (top - bottom + 1)}
    for part in study.evidence("wavelet-2").parts:
        numbers[f"winners_rank_{part.label}"] = float(np.median(part.rival))
    return Plot.of(figure, caption, alt, numbers)


@styled
def reach(study: Experiments) -> Plot:
    """How far back one price moves the bands."""
    close, levels = _close(study).to_numpy(), len(HIGH_BANDS)
    wavelet, middle = study.method.wavelet, len(close) // 2

    def response(day: int) -> np.ndarray:
        # The transform is linear, so one price's effect is the transform of a lone 1.
        return mallat(np.eye(1, len(close), day)[0], wavelet, levels)

    # The reach depends on where the day falls in the transform's grid.
    reaches = {
        day: day - np.flatnonzero(np.abs(response(day)).max(axis=0) > 1e-14)[0]
        for day in range(middle, middle + 2**levels)
    }
    day = max(reaches, key=reaches.__getitem__)
    days = np.arange(-min(reaches[day] + 5, day), 1)
    figure, (top, bottom) = canvas(2, height=3.6, sharex=True)
    change = response(day)[:, day + days]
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
    return Plot.of(figure, caption, alt, {"reach_days": reaches[day], "reach_levels": levels})


@styled
def edge(study: Experiments) -> Plot:
    """What each protocol's network is shown on the test days."""
    figure, axes = canvas(height=2.8)
    dates = study.prices[study.series].index[study.task.origins(study.series)]
    seen = {}
    for name, protocol in PROTOCOLS.items():
        seen[name] = (
            study.method.changed(protocol=protocol)
            .bands(study.task, study.series)["d1"]
            .latest[:, -1]
        )
        axes.plot(dates, seen[name], "o-", ms=3, color=colour(name), label=name)
    axes.axhline(0, color=GREY, lw=0.8)
    axes.set(xlabel="Origin", ylabel=f"Newest value of d1 ({study.data.unit})")
    legend_above(figure, axes)
    caption = "The newest input to the d1 network, computed with the later days and without them."
    return Plot.of(figure, caption, "Two zigzag lines that often disagree.")


def band_errors(study: Experiments) -> Table:
    """Where the test error comes from."""
    method = study.method
    days = study.task.origins(study.series) + 1 - study.task.train_rows(study.series).start
    values = mallat(_close(study), method.wavelet, method.levels)[:, days]
    actual = pd.DataFrame(values.T, columns=band_names(method.levels))

    def errors(table: pd.DataFrame) -> pd.Series:
        misses = table[actual.columns] - actual
        sums = {"d1 to d3": misses[list(HIGH_BANDS)].sum(axis=1), "All": misses.sum(axis=1)}
        return (misses.assign(**sums) ** 2).mean() ** 0.5

    models = study.forecasts | {"Linear regression": [study.linear_forecasts]}
    frame = pd.DataFrame(
        {model: pd.DataFrame(map(errors, tables)).median() for model, tables in models.items()}
    ).rename_axis("Band")
    caption = f"Test RMSE by band in {study.data.unit}: the median over runs."
    rows = {"smoothest": frame.index[0], "fast": "d1 to d3", "all": "All"}
    numbers = {
        f"{name}_error_{key(model)}": frame.at[row, model]
        for name, row in rows.items()
        for model in models
    }
    return Table(frame, caption, "{:.2f}", numbers)


def linear_placebo(study: Experiments) -> Plot:
    """What the leak is worth to a learner that can use all of it."""
    methods = {name: study.method.changed(protocol=p) for name, p in PROTOCOLS.items()}
    pipelines = {name: LinearBands(method) for name, method in methods.items()}
    return placebo_plot(study, pipelines, "A linear regression on each band", "linear_placebo")


def temporal_types(study: Experiments) -> Table:
    """The paper defines weeks and months too, though it runs only days."""
    rows = {}
    for period in ("day", "week", "month"):
        row = {}
        for name, protocol in PROTOCOLS.items():
            method = study.searched(protocol).changed(period=period)
            prices = method.prepare(study.data.prices)
            if len(prices[study.series]) >= method.layout.min_train + method.layout.test:
                windows = rolling_windows(prices, method.layout, most=1)
                row[name] = metrics.relative_rmse(study.runs(method, windows).table)
        rows[period.capitalize()] = row
    caption = (
        "RMSE over the last price's in the final window of each temporal type, "
        "with the structures found for days."
    )
    return Table(pd.DataFrame(rows).T.rename_axis("Temporal type"), caption, "{:.2f}")
