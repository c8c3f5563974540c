"""A portfolio's wealth, through a list of price moves and trades."""

from replicate.kernels.compiled import Indices, OutVector, Vector, kernel

NIGHT, TRADE, DAY, LEAVE = range(4)
PHASES = 4


@kernel
def follow(
    moments: Indices,
    stocks: Indices,
    values: Vector,
    held: OutVector,
    purse: OutVector,
    wealth: OutVector,
    traded: OutVector,
) -> None:
    """Note each bar's closing wealth and the share of it traded.

    ``held`` and ``purse``, which is the cash and the whole wealth, carry over to the next call.
    A moment is ``PHASES * bar + phase``, and they ascend. A move's value is its return. A trade's
    is the stock's share of the cash and of all the stocks that trade at that moment.
    """
    cash, total, start = purse[0], purse[1], 0
    while start < len(moments):
        bar, phase = divmod(moments[start], PHASES)
        stop, free = start, cash
        while stop < len(moments) and moments[stop] == moments[start]:
            free += held[stocks[stop]]
            stop += 1
        for event in range(start, stop):
            stock = stocks[event]
            if phase in (TRADE, LEAVE):
                bought = values[event] * free - held[stock]
                held[stock] += bought
                cash -= bought
                traded[bar] += abs(bought) / total if phase == TRADE else 0.0
            else:
                total += held[stock] * values[event]
                held[stock] *= 1 + values[event]
        wealth[bar], start = total, stop
    purse[0], purse[1] = cash, total
