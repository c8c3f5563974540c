"""The general, single-stock and clustered echo state networks."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PositiveInt
from sklearn.cluster import KMeans

from replicate.contract import Pipeline, Prices, Result, SeriesForecast, Task, each_series
from replicate.errors import ReplicateError
from replicate.evaluation.windows import Layout
from replicate.models.esn import EchoStateNetwork
from replicate.models.scaling import Scale
from replicate.seeds import derive_seed
from replicate.studies.esn.blocks import (
    CLOSE,
    DAYS,
    INDICATORS,
    Blocks,
    adjusted,
    cut,
    full_weeks,
    join,
)
from replicate.studies.method import Assumed, BaseMethod, Protocol, Stated

RIDGES = tuple(10.0**power for power in range(-6, 7))
MIN_BLOCKS = 10


class Method(BaseMethod):
    columns: ClassVar = INDICATORS
    panel: ClassVar = True

    model: Literal["general", "single", "clustered"] = "general"
    """``general`` trains on the other series, or on the series itself if it is alone."""
    values: Literal["prices", "returns"] = "prices"

    units: Annotated[PositiveInt, Field(le=2000), Stated("Reservoir units")] = 100
    density: Annotated[float, Field(gt=0, le=1), Stated("Reservoir density")] = 0.1
    spectral_radius: Annotated[float, Field(ge=0), Stated("Spectral radius")] = 0.8
    input_scale: Annotated[float, Field(gt=0), Stated("Input scale")] = 0.1

    protocol: Annotated[
        Protocol,
        Assumed(
            "Scales and clusters from",
            ["leak-free"],
            words={"as-published": "training and test", "leak-free": "training alone"},
        ),
    ] = "leak-free"
    error_units: Annotated[
        Literal["price", "scaled"], Assumed("Units of RMSE", ["scaled"], scoring=True)
    ] = "price"
    scaling: Annotated[Literal["pooled", "each stock"], Assumed("Scaling", ["each stock"])] = (
        "pooled"
    )
    cluster_on: Annotated[
        Literal["scaled", "price"], Assumed("Units of cluster features", ["price"], [4, 5])
    ] = "scaled"
    blocks: Annotated[
        Literal["traded days", "calendar weeks"], Assumed("Blocks", ["calendar weeks"])
    ] = "traded days"
    prices: Annotated[Literal["unadjusted", "adjusted"], Assumed("Prices", ["adjusted"])] = (
        "unadjusted"
    )
    feedback: Annotated[float, Field(ge=0), Assumed("Feedback scale", [0.0])] = 0.1
    output: Annotated[Literal["identity", "tanh"], Assumed("Output function", ["tanh"])] = (
        "identity"
    )
    readout: Annotated[
        Literal["least squares", "ridge"],
        Assumed("Readout", ["ridge"], words={"ridge": "validated ridge"}),
    ] = "least squares"
    warm_up: Annotated[int, Field(ge=0), Assumed("Blocks that only warm the state")] = 20

    @property
    def layout(self) -> Layout:
        return Layout(train=1215, test=1215, stride=DAYS, min_train=250)

    @property
    def repaired(self) -> Pipeline:
        return self.changed(
            protocol="leak-free", values="returns", readout="ridge", output="identity"
        )

    def prepare(self, prices: Prices) -> Prices:
        prices = super().prepare(prices)
        if self.prices == "adjusted":
            return {name: adjusted(table) for name, table in prices.items()}
        return prices

    def __call__(self, task: Task, seed: int) -> Result:
        training = {name: self._training_blocks(task, name) for name in task.prices}
        return each_series(task, lambda series: self._forecast(task, series, training, seed))

    def _training_blocks(self, task: Task, series: str) -> Blocks:
        table, rows = task.prices[series], task.train_rows(series)
        if self.blocks == "calendar weeks":
            return cut(table, full_weeks(table, rows))
        return cut(table, np.arange(rows.start + DAYS - 2, rows.stop - 1, DAYS))

    def _test_chains(self, task: Task, series: str) -> list[np.ndarray]:
        """The test origins, as sequences of blocks. Daily origins make five such sequences."""
        if self.blocks == "calendar weeks" and task.test:
            table = task.prices[series]
            return [full_weeks(table, task.test.rows(table))]
        origins = task.origins(series)
        origins = origins[origins >= DAYS - 2]
        return [origins[origins % DAYS == phase] for phase in np.unique(origins % DAYS)]

    def _forecast(
        self, task: Task, series: str, training: dict[str, Blocks], seed: int
    ) -> SeriesForecast:
        table, chains = task.prices[series], self._test_chains(task, series)
        teachers = [name for name in training if name != series and len(training[name].origins)]
        if self.model == "single" or not teachers:
            teachers = [series]
        if sum(len(training[name].origins) for name in teachers) < MIN_BLOCKS:
            raise ReplicateError(f"too few five-day blocks before the test period of {series}")
        if not sum(map(len, chains)):
            raise ReplicateError(f"{series} has no whole block in the test period")
        test = cut(table, np.concatenate(chains))
        scales = self._scales(
            {name: training[name] for name in [*teachers, series]}, teachers, series, test
        )

        raw_train = join([training[name] for name in teachers])
        train = join([self._scaled(training[name], scales[name]) for name in teachers])
        in_price = self.cluster_on == "price"
        features = (raw_train if in_price else train).volatility
        test_features = (test if in_price else self._scaled(test, scales[series])).volatility
        centres = self._centres(features, test_features, seed)
        labels = _nearest(centres, features)
        networks = {
            label: self._fit(train.take(labels == label), seed) for label in np.unique(labels)
        }

        forecasts = []
        for chain in chains:
            earliest = max(task.train_rows(series).start, 0) + DAYS - 2
            before = np.arange(chain[0] - DAYS, earliest - 1, -DAYS)[::-1]
            raw = cut(table, np.concatenate([before, chain]))
            blocks = self._scaled(raw, scales[series])
            clusters = _nearest(centres, (raw if in_price else blocks).volatility)
            scaled = self._predict(networks, blocks, clusters, len(before))
            forecasts.append(self._in_price(scaled, raw, scales[series])[len(before) :])

        fitted = np.full(len(labels), np.nan)
        for label, network in networks.items():
            fitted[np.flatnonzero(labels == label)[network.washout :]] = network.fitted_
        ends = np.cumsum([len(training[name].origins) for name in teachers])[:-1]
        fitted_prices = np.concatenate(
            [
                self._in_price(part, training[name], scales[name])
                for name, part in zip(teachers, np.split(fitted, ends), strict=True)
            ]
        )
        order = np.argsort(test.origins)
        details = {
            "fitted": fitted_prices,
            "train_actual": raw_train.target,
            "train_rmse": _rmse_by_cluster(fitted_prices - raw_train.target, labels),
            "train_last_rmse": _rmse_by_cluster(
                raw_train.days[:, -1, CLOSE] - raw_train.target, labels
            ),
            "train_blocks": np.bincount(labels, minlength=2),
            "price_unit": scales[series].unit[CLOSE],
            "train_features": features,
            "train_clusters": labels,
            "test_features": test_features[order],
            "test_clusters": _nearest(centres, test_features)[order],
        }
        return SeriesForecast(test.origins[order], np.concatenate(forecasts)[order], details)

    def _scales(
        self, training: dict[str, Blocks], teachers: list[str], series: str, test: Blocks
    ) -> dict[str, Scale]:
        """One scale an indicator, for each series."""

        def fit(names: list[str], tested: bool) -> Scale:
            parts = [training[name] for name in names]
            blocks = join([*parts, test] if tested and self.protocol == "as-published" else parts)
            if self.values == "returns":
                return Scale.standard(
                    blocks.as_returns().days.reshape(-1, len(INDICATORS))
                )._replace(origin=np.zeros(len(INDICATORS)))
            days = blocks.days.reshape(-1, len(INDICATORS))
            extremes = np.stack([days.min(axis=0), days.max(axis=0)])
            closes = np.append(extremes[:, CLOSE], blocks.target)
            extremes[:, CLOSE] = np.nanmin(closes), np.nanmax(closes)
            return Scale.to_range(extremes, -1, 1)

        if self.scaling == "each stock":
            return {name: fit([name], name == series) for name in training}
        return dict.fromkeys(training, fit(teachers, True))

    def _scaled(self, blocks: Blocks, scale: Scale) -> Blocks:
        blocks = blocks.as_returns() if self.values == "returns" else blocks
        return Blocks(
            blocks.origins, scale.apply(blocks.days), _of_close(scale).apply(blocks.target)
        )

    def _in_price(self, scaled: np.ndarray, raw: Blocks, scale: Scale) -> np.ndarray:
        values = _of_close(scale).undo(scaled)
        return (1 + values) * raw.days[:, -1, CLOSE] if self.values == "returns" else values

    def _centres(self, train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        """The calm centre and then the volatile one, or a single centre for an unclustered model."""
        if self.model != "clustered":
            return np.zeros((1, 2))
        features = np.vstack([train, test]) if self.protocol == "as-published" else train
        kmeans = KMeans(
            2, init="random", n_init=1, tol=0, random_state=derive_seed(seed, "clusters")
        )
        centres = kmeans.fit(features).cluster_centers_
        return centres[np.argsort(centres[:, 1])]

    def _fit(self, blocks: Blocks, seed: int) -> EchoStateNetwork:
        validated = self.readout == "ridge" and len(blocks.target) >= MIN_BLOCKS
        return EchoStateNetwork(
            self.units,
            self.density,
            self.spectral_radius,
            self.input_scale,
            self.feedback,
            self.output,
            ridge=RIDGES if validated else 0.0,
            washout=min(self.warm_up, len(blocks.target) // 10),
            random_state=derive_seed(seed, "reservoir"),
        ).fit(blocks.inputs, blocks.target)

    def _predict(
        self, networks: dict[int, Any], blocks: Blocks, clusters: np.ndarray, n_before: int
    ) -> np.ndarray:
        """Each network reads its cluster's blocks in order, warmed on those before the test."""
        outputs = np.full(len(clusters), np.nan)
        if len(networks) == 1:  # also where one cluster holds no training block
            clusters = np.full(len(clusters), next(iter(networks)))
        for label, network in networks.items():
            own = np.flatnonzero(clusters == label)
            own = own[max(np.searchsorted(own, n_before) - self.warm_up, 0) :]
            if len(own):
                sequence = blocks.take(own)
                outputs[own] = network.predict(sequence.inputs, np.append(0, sequence.target[:-1]))
        return outputs


def _of_close(scale: Scale) -> Scale:
    return Scale(scale.origin[CLOSE], scale.unit[CLOSE])


def _nearest(centres: np.ndarray, features: np.ndarray) -> np.ndarray:
    return ((features[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)


def _rmse_by_cluster(errors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    known = np.isfinite(errors)
    counts = np.bincount(labels[known], minlength=2)
    return np.sqrt(
        np.bincount(labels[known], errors[known] ** 2, 2) / np.where(counts, counts, np.nan)
    )
