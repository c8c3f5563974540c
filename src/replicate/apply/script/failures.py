"""What to say when a program stops, or holds no forecasts under the name given."""

import ast
import re

from replicate.apply.script.guest.statements import reading
from replicate.apply.script.program import Program
from replicate.apply.script.runner import Answer
from replicate.errors import ReplicateError

_LIKELY = re.compile(r"(?i)pred|forecast|hat|signal|prob|output|position")
_LISTED = 10
_ADVICE = {
    "ModuleNotFoundError": "; name the Python that it runs in with --python",
    "FileNotFoundError": "; a price file is served under its own name only",
}


def failure_in(answer: Answer, program: Program) -> str:
    place = program.place(*answer["failure"]["at"])
    error = " ".join(answer["failure"]["error"].split())[:300]
    advice = _ADVICE.get(error.partition(":")[0], "")
    return f"{program.path.name} stopped at {place} with {error}{advice}"


def failed_afterwards(answer: Answer, forecast: str) -> bool:
    """Whether the forecasts were finished, as when only a plot or a prompt fails."""
    wanted, done = reading(ast.parse(forecast)), {step["turn"][0] for step in answer["steps"]}
    return "error" not in answer["forecast"] and not any(
        each["name"] in wanted["uses"] and each["column"] in {None, *wanted["words"]}
        for number, facts in enumerate(answer["statements"])
        if number not in done
        for each in facts["sets"]
    )


def no_forecast(answer: Answer, program: Program, message: str) -> ReplicateError:
    """The message, with the variables that may be meant."""
    lengths = {name: rows for name, rows in answer["lengths"].items() if rows > 1}
    likely = [name for name in lengths if _LIKELY.search(name)]
    if answer["failure"] and not likely:
        return ReplicateError(failure_in(answer, program))
    if not lengths:
        return ReplicateError(
            f"{message}, but no variable holds any; name a function as MODEL.py:FUNCTION"
        )
    shown = [f"{name} ({lengths[name]:,} rows)" for name in (likely or list(lengths))[-_LISTED:]]
    return ReplicateError(f"{message}; the likely ones are {', '.join(shown)}")
