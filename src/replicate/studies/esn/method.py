"""The general, single-stock and clustered echo state networks."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveInt
from sklearn.cluster import KMeans

from replicate.contract import Budget, Layout, Pipeline, Result, SeriesForecast, Task, each_series
from replicate.errors import ReplicateError
from replicate.models.esn import EchoStateNetwork
from replicate.prices.actions import rescaled, share_factor
from replicate.seeds import derive_seed
from replicate.studies.esn.blocks import DAYS, INDICATORS, Blocks, cut, full_weeks, join
from replicate.studies.esn.coding import Coding
from replicate.studies.method import Assumed, BaseMethod, Protocol, Stated

RIDGES = tuple(10.0**power for power in range(-6, 7))
MIN_BLOCKS = 10


class Method(BaseMethod):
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
            rolls=False,
        ),
    ] = "leak-free"
    error_units: Annotated[
        Literal["price", "scaled"], Assumed("Units of RMSE", ["scaled"], scoring=True)
    ] = "price"
    scaling: Annotated[
        Literal["pooled", "each stock", "apart"],
        Assumed("Scaling", ["each stock", "apart"], words={"apart": "the test stock apart"}),
    ] = "pooled"
    cluster_on: Annotated[
        Literal["scaled", "price", "inputs"],
        Assumed(
            "Clusters on",
            ["price", "inputs"],
            [4, 5],
            {
                "scaled": "prices in the close's scale",
                "price": "unscaled prices",
                "inputs": "prices each in its own scale",
            },
            rolls=False,
        ),
    ] = "scaled"
    blocks: Annotated[
        Literal["traded days", "calendar weeks"], Assumed("Blocks", ["calendar weeks"])
    ] = "traded days"
    prices: Annotated[
        Literal["unadjusted", "adjusted"], Assumed("Prices", ["adjusted"], rolls=False)
    ] = "unadjusted"
    feedback: Annotated[float, Field(ge=0), Assumed("Feedback scale", [0.0])] = 0.1
    output: Annotated[
        Literal["identity", "tanh"], Assumed("Output function", ["tanh"], departs=True)
    ] = "identity"
    readout: Annotated[
        Literal["least squares", "ridge"],
        Assumed("Readout", ["ridge"], words={"ridge": "validated ridge"}),
    ] = "least squares"
    warm_up: Annotated[int, Field(ge=0), Assumed("Blocks that only warm the state")] = 20

    @property
    def layout(self) -> Layout:
        return Layout(
            train=1215,
            test=1215,
            stride=DAYS,
            min_train=250,
            columns=INDICATORS,
            panel=True,
            refit=120,
        )

    @property
    def budget(self) -> Budget:
        return Budget(windows=30)  # fifteen years

    @property
    def repaired(self) -> Pipeline:
        return self.changed(
            protocol="leak-free", values="returns", readout="ridge", output="identity"
        )

    def adjustment(self, task: Task, series: str) -> np.ndarray:
        """Each row's factor. A vendor adjusts to its last day; leak-free, we do to training's."""
        if self.prices == "unadjusted":
            return np.ones(len(task.prices[series]))
        factor = share_factor(task.prices[series])
        last_trained = max(task.train_rows(series).stop - 1, 0)
        return factor / factor[-1 if self.protocol == "as-published" else last_trained]

    def __call__(self, task: Task, seed: int) -> Result:
        factors = {name: self.adjustment(task, name) for name in task.prices}
        if self.prices == "adjusted":
            task = task.on({name: rescaled(task.prices[name], factors[name]) for name in factors})
        training = {name: self._training_blocks(task, name) for name in task.prices}

        learned = [task.prices[name].index[b.origins + 1] for name, b in training.items()]
        latest = max((dates[-1] for dates in learned if len(dates)), default=task.train.first)

        def as_quoted(series: str) -> SeriesForecast:
            found = self._forecast(task, series, training, seed)
            last = task.prices[series]["close"].iloc[found.origins]
            # A stock that was suspended before this fit has an origin older than what it learned.
            values = np.where(last.index < latest, last, found.values)
            return found._replace(values=values / factors[series][found.origins])

        return each_series(task, as_quoted)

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
        teachers = {name: b for name, b in training.items() if name != series and len(b.origins)}
        if self.model == "single" or not teachers:
            teachers = {series: training[series]}
        lessons = join(list(teachers.values()))
        if len(lessons.origins) < MIN_BLOCKS:
            raise ReplicateError(f"too few five-day blocks before the test period of {series}")
        if not sum(map(len, chains)):
            raise ReplicateError(f"{series} has no whole block in the test period")
        test = cut(table, np.concatenate(chains))
        codings, coding = self._codings(teachers, series, training[series], test)

        features = np.vstack([self._volatility(b, codings[name]) for name, b in teachers.items()])
        test_features = self._volatility(test, coding)
        centres = self._centres(features, test_features, seed)
        labels = _nearest(centres, features)
        train = join([codings[name].encode(blocks) for name, blocks in teachers.items()])
        networks, fitted = {}, np.full(len(labels), np.nan)
        for label in np.unique(labels):
            networks[label] = network = self._fit(train.take(labels == label), seed)
            fitted[np.flatnonzero(labels == label)[network.washout :]] = network.fitted_
        parts = np.split(fitted, np.cumsum([len(blocks.origins) for blocks in teachers.values()]))
        fitted = np.concatenate(
            [
                codings[n].decode(part, b)
                for (n, b), part in zip(teachers.items(), parts, strict=False)
            ]
        )

        forecasts = []
        for chain in chains:
            earlier = np.arange(chain[0] - DAYS, task.train_rows(series).start + DAYS - 3, -DAYS)
            blocks = cut(table, np.concatenate([earlier[::-1], chain]))
            clusters = _nearest(centres, self._volatility(blocks, coding))
            outputs = self._predict(networks, coding.encode(blocks), clusters, len(earlier))
            forecasts.append(coding.decode(outputs, blocks)[len(earlier) :])

        order = np.argsort(test.origins)
        details = {
            "fitted": fitted,
            "train_actual": lessons.target,
            "train_rmse": _rmse_by_cluster(fitted - lessons.target, labels),
            "train_last_rmse": _rmse_by_cluster(lessons.last - lessons.target, labels),
            "train_blocks": np.bincount(labels[np.isfinite(fitted)], minlength=2),
            "price_unit": coding.close.unit,
            "train_price_unit": np.mean([each.close.unit for each in codings.values()]),
            "train_features": features,
            "train_clusters": labels,
            "test_features": test_features[order],
            "test_clusters": _nearest(centres, test_features)[order],
        }
        return SeriesForecast(test.origins[order], np.concatenate(forecasts)[order], details)

    def _codings(
        self, teachers: dict[str, Blocks], series: str, own: Blocks, test: Blocks
    ) -> tuple[dict[str, Coding], Coding]:
        """For the series trained on, and for the one tested, whose training blocks are ``own``."""
        ahead = [test] if self.protocol == "as-published" else []
        as_returns = self.values == "returns"
        if self.scaling == "pooled":
            pooled = Coding.fit(join([*teachers.values(), *ahead]), as_returns)
            return dict.fromkeys(teachers, pooled), pooled
        tested = join([own, *ahead]) if self.scaling == "each stock" or not ahead else test
        if not len(tested.origins):
            raise ReplicateError(f"{series} has no training block to take its own scale from")
        if self.scaling == "apart":
            codings = dict.fromkeys(teachers, Coding.fit(join(list(teachers.values())), as_returns))
        else:
            codings = {name: Coding.fit(blocks, as_returns) for name, blocks in teachers.items()}
        coding = Coding.fit(tested, as_returns)
        if self.scaling == "each stock" and series in codings:
            codings[series] = coding
        return codings, coding

    def _volatility(self, blocks: Blocks, coding: Coding) -> np.ndarray:
        if self.cluster_on == "scaled":
            return coding.volatility(blocks)
        return (blocks if self.cluster_on == "price" else coding.encode(blocks)).volatility

    def _centres(self, train: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
        """The calm centre and then the volatile one; an unclustered model has just one."""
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


def _nearest(centres: np.ndarray, features: np.ndarray) -> np.ndarray:
    return ((features[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)


def _rmse_by_cluster(errors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    known = np.isfinite(errors)
    counts = np.bincount(labels[known], minlength=2)
    return np.sqrt(
        np.bincount(labels[known], errors[known] ** 2, 2) / np.where(counts, counts, np.nan)
    )
