"""The same model as leaking.py, smoothed over the past alone."""

import pandas as pd
from sklearn.linear_model import LinearRegression


def forecast(prices: pd.DataFrame, test_start: pd.Timestamp) -> pd.Series:
    close = prices["close"]
    smooth = close.rolling(5, min_periods=1).mean()

    # Yesterday's inputs, beside today's return.
    inputs = (smooth / close - 1).shift().dropna().to_frame()
    returns = close.pct_change().dropna()

    past = inputs.index < test_start
    model = LinearRegression().fit(inputs[past], returns[past])
    return close.shift().loc[test_start:] * (1 + model.predict(inputs[~past]))
