import numpy as np
import pytest
from arch.data import nasdaq, sp500

from replicate.errors import ReplicateError
from replicate.prices.sample import sample_prices


@pytest.mark.parametrize(("name", "package"), [("NASDAQ", nasdaq), ("S&P 500", sp500)])
def test_the_sample_is_archs_bars(name, package):
    prices, bars = sample_prices(name), package.load()
    assert list(prices) == ["open", "high", "low", "close", "volume", "amount"]
    assert (prices.index.name, prices.index.dtype) == ("date", "datetime64[ns]")
    assert list(prices.index) == list(bars.index)
    np.testing.assert_array_equal(prices["close"], bars["Close"])
    np.testing.assert_array_equal(prices["amount"], bars["Close"] * bars["Volume"])


def test_an_unknown_sample_lists_the_known_ones():
    with pytest.raises(ReplicateError, match="NASDAQ and S&P 500"):
        sample_prices("Dow")
