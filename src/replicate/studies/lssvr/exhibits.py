"""The LS-SVR paper's figures and tables."""

import numpy as np
import pandas as pd

from replicate.evaluation import metrics
from replicate.figures import diagrams
from replicate.figures.diagrams import ELLIPSIS, Layer
from replicate.figures.exhibit import Plot, Table, key
from replicate.figures.forecasts import forecast_lines
from replicate.figures.style import AS_PUBLISHED, BLACK, GREY, SKY, VERMILION, canvas, styled
from replicate.models.baselines import LAST_PRICE
from replicate.studies.lssvr.experiments import Experiments
from replicate.studies.lssvr.method import GAMMAS, SIGMAS


@styled
def network() -> Plot:
    layers = [
        Layer("One day's bar", ["$x_1$", "$x_2$", ELLIPSIS, "$x_6$"]),
        Layer(
            "Gaussian units",
            [r"$\phi_1$", r"$\phi_2$", r"$\phi_3$", ELLIPSIS, r"$\phi_l$"],
            r"$c_i, \sigma_i$",
        ),
        Layer("The open", ["$y$"], "$w_i, b$"),
    ]
    caption = (
        "The RBF network. Each unit answers to inputs near its centre, and the output weighs them."
    )
    return Plot.of(
        diagrams.layered_network(layers), caption, "Inputs, a layer of Gaussian units, one output."
    )


@styled
def forecast(study: Experiments) -> Plot:
    table, result = study.first_run(study.method)
    gamma, sigma = result.details[study.series]["kernel"]
    lines = {AS_PUBLISHED: table, LAST_PRICE: table.assign(forecast=table["last"])}
    kernels = study.rolled.detail("kernel")
    on_edge = np.isin(kernels[:, 0], GAMMAS[[0, -1]]) | np.isin(kernels[:, 1], SIGMAS[[0, -1]])
    edge = gamma in GAMMAS[[0, -1]] or sigma in SIGMAS[[0, -1]]
    caption = (
        f"The forecast of {study.series}'s open, with gamma {gamma:,.0f} and sigma {sigma:.2f} "
        f"({'on the edge of' if edge else 'inside'} the grid searched). "
        "The dotted line is yesterday's close."
    )
    numbers = {"gamma": gamma, "sigma": sigma, "windows_on_edge": int(on_edge.sum())}
    alt = "Lines of the actual open, the forecast and yesterday's close."
    return Plot.of(forecast_lines(lines, f"Open ({study.data.unit})"), caption, alt, numbers)


def _rivals(study: Experiments) -> dict[str, pd.DataFrame]:
    table, result = study.first_run(study.method)
    opens = study.prices[study.series]["open"]
    return {
        "Tuned network": table,
        "LS-SVR start": table.assign(forecast=result.details[study.series]["start"]),
        "Ordinary RBF": study.ordinary.query("seed == 0"),
        "Yesterday's close": table.assign(forecast=table["last"]),
        "Yesterday's open": table.assign(forecast=opens.loc[table["origin"]].to_numpy()),
    }


def error_statistics(study: Experiments) -> Table:
    rows, numbers = {}, {}
    for name, table in _rivals(study).items():
        error = 100 * metrics.errors(table) / table["actual"]
        rows[name] = {"Largest": error.max(), "Smallest": error.min(), "Mean": error.mean()}
        rows[name] |= {f"Days within {limit}%": int((error <= limit).sum()) for limit in (1, 2, 5)}
        rows[name]["RMSE"] = numbers[f"{key(name)}_rmse"] = metrics.rmse(table)
        numbers[f"{key(name)}_mean_error"] = error.mean()
    frame = pd.DataFrame.from_dict(rows, orient="index").rename_axis("Forecast")
    formats = dict.fromkeys(["Largest", "Smallest", "Mean"], "{:.2f}%") | {"RMSE": "{:.4f}"}
    caption = f"The relative error on the test days, and the RMSE in {study.data.unit}."
    return Table(frame, caption, formats, numbers)


@styled
def descent(study: Experiments) -> Plot:
    figure, panels = canvas(1, 2, height=2.7)
    curves = {}
    titles = {
        "halving": "Step halved when the error rises",
        "fixed": f"Step fixed at {study.method.step:g}",
    }
    for axes, (rule, title) in zip(panels, titles.items(), strict=True):
        curves[rule] = study.runs(study.method.changed(descent=rule)).details[0]["errors"]
        shown = curves[rule][np.isfinite(curves[rule]) & (curves[rule] < 1e100)]
        axes.plot(shown / shown[0], color=VERMILION)
        axes.set(title=title, xlabel="Epoch", ylabel="Training error over the start's")
    panels[1].set_yscale("log")
    kept = study.rolled.detail("errors")
    numbers = {
        "descent_gain": 1 - curves["halving"][-1] / curves["halving"][0],
        "descent_gain_median": np.median(1 - kept[:, -1] / kept[:, 0]),
        "median_window_ratio": np.median(study.ratio_by_window()),
        "fixed_step_diverges": not curves["fixed"][-1] < curves["fixed"][0],
    }
    caption = "Gradient descent from the LS-SVR start. Mind the two scales."
    return Plot.of(figure, caption, "Training error by epoch under each of the two rules.", numbers)


@styled
def changes(study: Experiments) -> Plot:
    """The same forecast, measured from yesterday's open and from yesterday's close."""
    rivals = _rivals(study)
    table = rivals["Tuned network"]
    figure, panels = canvas(1, 2, height=3.3, sharex=True, sharey=True)
    numbers = {}
    for axes, (name, dots) in zip(
        panels, {"Yesterday's open": SKY, "Yesterday's close": VERMILION}.items(), strict=True
    ):
        moves = 100 * (table[["forecast", "actual"]].div(rivals[name]["forecast"], axis=0) - 1)
        numbers[f"correlation_from_{name.split()[-1]}"] = correlation = moves.corr().iloc[0, 1]
        axes.axline((0, 0), slope=1, color=GREY, ls=":")
        axes.scatter(
            moves["forecast"], moves["actual"], s=16, color=dots, edgecolor=BLACK, lw=0.3, zorder=3
        )
        axes.set(
            title=f"From {name.lower()}: correlation {correlation:.2f}",
            xlabel="Forecast change (%)",
        )
    panels[0].set_ylabel("Actual change (%)")
    caption = (
        "One forecast, two yardsticks. Measured from yesterday's open, it gets credit for "
        "yesterday's move from open to close, which had already happened."
    )
    return Plot.of(
        figure,
        caption,
        "Two scatter plots of the actual change against the forecast change.",
        numbers,
    )
