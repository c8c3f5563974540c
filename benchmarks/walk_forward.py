"""A reader's ridge model, walked forward over a hundred series, beside three forecasting libraries.

Each side reads the files, forecasts the last fifth of every series one bar ahead from five
returns, and refits every 60 bars on all the earlier ones. Ours also gives its three answers. The
libraries need an older pandas, so this file runs once in each environment:

    python benchmarks/walk_forward.py SIDE FOLDER COUNT

It prints the CPU seconds a series, and the first series' error ratio, which all must agree on.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

LAGS, REFIT = 5, 60


def model():
    return make_pipeline(StandardScaler(), Ridge())


def skforecast(moves: pd.Series, tested: int) -> np.ndarray:
    from skforecast.model_selection import TimeSeriesFold, backtesting_forecaster
    from skforecast.recursive import ForecasterRecursive

    # Its own scaler keeps the regressor bare, which it has a fast path for.
    forecaster = ForecasterRecursive(Ridge(), lags=LAGS, transformer_y=StandardScaler())
    folds = TimeSeriesFold(1, len(moves) - tested, refit=REFIT, fixed_train_size=False)
    quiet = {"n_jobs": 1, "show_progress": False}
    _, found = backtesting_forecaster(forecaster, moves, folds, "mean_squared_error", **quiet)
    return found["pred"].to_numpy()


def mlforecast(moves: pd.Series, tested: int) -> np.ndarray:
    from mlforecast import MLForecast

    table = pd.DataFrame({"unique_id": 0, "ds": moves.index, "y": moves})
    forecaster = MLForecast({"ridge": model()}, freq=1, lags=range(1, LAGS + 1))
    found = forecaster.cross_validation(table, tested, h=1, refit=REFIT, as_numpy=True)
    return found["ridge"].to_numpy()


def sktime(moves: pd.Series, tested: int) -> np.ndarray:
    from sktime.forecasting.compose import make_reduction

    forecasts, forecaster = [], None
    for row in range(len(moves) - tested, len(moves)):
        if len(forecasts) % REFIT:
            forecaster.update(moves[row - 1 : row], update_params=False)
        else:
            forecaster = make_reduction(model(), window_length=LAGS).fit(moves[:row], fh=1)
        forecasts.append(forecaster.predict().iloc[0])
    return np.array(forecasts)


def by_a_peer(name: str, files: list[Path]) -> float:
    ratios = []
    for file in files:
        moves = pd.read_csv(file)["close"].pct_change()[1:].reset_index(drop=True)
        actual = moves.to_numpy()[-((len(moves) + 1) // 5) :]
        misses = PEERS[name](moves, len(actual)) - actual
        ratios.append(np.sqrt((misses**2).sum() / (actual**2).sum()))
    return ratios[0]


def by_us(folder: Path) -> float:
    import replicate

    return replicate.sweep(Ridge(), folder, jobs=1)["relative_rmse"].iloc[0]


PEERS = {peer.__name__: peer for peer in (skforecast, mlforecast, sktime)}

if __name__ == "__main__":
    side, folder, count = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    files = sorted(folder.iterdir())[:count]
    warnings.simplefilter("ignore")
    by_a_peer(side, files[:1]) if side in PEERS else by_us(files[0])  # imports, and compiles
    start = time.process_time()
    ratio = by_a_peer(side, files) if side in PEERS else by_us(folder)
    print((time.process_time() - start) / count, ratio)
