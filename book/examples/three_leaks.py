# %% [markdown]
# # Tomorrow's return, from the days most like today

# %%
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import MinMaxScaler

bars = pd.read_csv("prices.csv", index_col="date", parse_dates=True)

# %%
bars["move"] = bars["close"].pct_change()
bars["tomorrow"] = bars["move"].shift(-1)
bars["trend"] = bars["close"].rolling(5, center=True).mean() / bars["close"]
bars["range"] = bars["high"] / bars["low"]
bars = bars.dropna()

# %%
X, y = bars[["move", "trend", "range"]], bars["tomorrow"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2)

# %%
scaler = MinMaxScaler().fit(X)
model = KNeighborsRegressor(20).fit(scaler.transform(X_train), y_train)
y_pred = model.predict(scaler.transform(X_test))
print(f"Direction called on {((y_pred > 0) == (y_test > 0)).mean():.0%} of the test days")
