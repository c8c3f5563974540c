"""What people wait for, beside the first release and beside other libraries.

    python benchmarks/waits.py [commands] [sweeps] [peers] [book] [tests]

By default it runs the first three, in about twenty minutes. `book` and `tests` take over an hour
together, and `book` needs the papers' prices. It times the last commit.
"""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from replicate.prices.placebo import placebo_prices
from replicate.prices.sample import sample_prices

ROOT, RELEASE = Path(__file__).parents[1], "c7ef0e8"
PEERS_PYTHON = ROOT / ".venv" / "peers" / "bin" / "python"
REPLICATE = ["-c", "from replicate.cli import app; app()"]
SLUGS = ("lms", "wavelet", "esn", "lssvr", "ga")
SECOND_CALL = """import replicate, sys, time
replicate.run(*sys.argv[1:]); start = time.perf_counter()
replicate.run(*sys.argv[1:]); print(time.perf_counter() - start)"""


class Wait(NamedTuple):
    seconds: float
    megabytes: float
    """Of its largest process."""
    printed: str


def wait_for(tree: Path, *words: object, cache: str = "cache") -> Wait:
    """Run Python in a copy of one version, with a cache of its own."""
    places = {"PYTHONPATH": str(tree / "src"), "REPLICATE_CACHE": str(tree / cache)}
    shutil.rmtree(tree / "replicate-out", ignore_errors=True)  # or a sweep would resume
    with (tree / "printed").open("w+") as printed:
        start = time.perf_counter()
        options = {"cwd": tree, "env": os.environ | places, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([sys.executable, *map(str, words)], stdout=printed, **options)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"{tree.name}: {words} failed")
        printed.seek(0)
        return Wait(seconds, usage.ru_maxrss / 1024, printed.read())


def best(tree: Path, *words: object) -> Wait:
    return min(wait_for(tree, *words) for _ in range(3))


def row(name: str, other: float, ours: float, target: float | None = None, note: str = "") -> None:
    missed = "missed" if target and other / ours < target else ""
    figures = f"{other:>9.3g}{ours:>9.3g}{other / ours:>7.1f}{target or '':>7}"
    print(f"{name:<44}{figures}  {missed} {note}", flush=True)


def market(folder: Path, count: int, rows: int) -> Path:
    """Paths that nothing was tuned on."""
    bars = {"x": sample_prices("S&P 500").iloc[-rows:]}
    folder.mkdir()
    for seed in range(count):
        placebo_prices(bars, 1000 + seed)["x"].round(2).to_csv(folder / f"{seed:04}.csv")
    return folder


def commands(scratch: Path, trees: list[Path]) -> None:
    file = market(scratch / "one", 1, 2520) / "0000.csv"
    for slug in SLUGS:
        then, now = (best(tree, *REPLICATE, "run", slug, file) for tree in trees)
        row(f"run {slug}, ten years", then.seconds, now.seconds, 2, f"{now.megabytes:.0f} MB")
        calls = (wait_for(tree, "-c", SECOND_CALL, slug, file) for tree in trees)
        row("  a second call from Python", *(float(call.printed) for call in calls))
    for name in ("honest", "leaking"):
        code = f"from book.examples.{name} import forecast; import replicate, sys"
        audit = "-c", f"{code}; replicate.audit(forecast, sys.argv[1])", file
        row(f"audit of {name}.py", *(wait_for(tree, *audit).seconds for tree in trees))


def sweeps(scratch: Path, trees: list[Path]) -> None:
    """A file's cost is what more files add to two, which already make a market, on one worker."""
    folders = {count: market(scratch / f"long-{count}", count, 5030) for count in (2, 4, 32)}
    for slug in SLUGS:
        is_slow = slug in ("lssvr", "wavelet")
        sweep, count = (*REPLICATE, "sweep", slug, "--jobs", 1), 4 if is_slow else 32
        costs = []
        for tree in trees:
            _, few, more = (wait_for(tree, *sweep, folders[n]).seconds for n in (2, 2, count))
            costs.append((more - few) / (count - 2))  # the first run compiled
        note = f"5,000 files on two workers: {costs[1] * 2500 / 60:.0f} min"
        row(f"sweep {slug}, a file of 20 years", *costs, 3 * is_slow, note)
    for count in (100, 1000):
        folder = market(scratch / f"many-{count}", count, 2520)
        then, now = (wait_for(tree, *REPLICATE, "sweep", "lms", folder) for tree in trees)
        row(
            f"sweep lms, {count:,} files",
            then.seconds,
            now.seconds,
            None,
            f"{now.megabytes:.0f} MB",
        )


def peers(scratch: Path, trees: list[Path]) -> None:
    """The slow ones get fewer series, since each series costs the same."""
    folder = market(scratch / "hundred", 100, 2520)

    def side(python: object, name: str, count: int) -> list[float]:
        command = [python, ROOT / "benchmarks" / "walk_forward.py", name, folder, count]
        one_core = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        printed = subprocess.check_output(list(map(str, command)), env=one_core)
        return list(map(float, printed.split()))

    ours, our_ratio = side(sys.executable, "ours", 100)
    for name, count in {"skforecast": 100, "sktime": 5, "mlforecast": 3}.items():
        seconds, ratio = side(PEERS_PYTHON, name, count)
        if abs(ratio - our_ratio) > 1e-6:
            sys.exit(f"{name} finds an error ratio of {ratio}, and we find {our_ratio}")
        row(f"Ridge over 100 series, beside {name}", 100 * seconds, 100 * ours, 2)


def book(scratch: Path, trees: list[Path]) -> None:
    def build(name: str, target: float, cache: str, *options: str) -> None:
        words = *REPLICATE, "build", "--data", "papers", *options
        row(name, *(wait_for(tree, *words, cache=cache).seconds for tree in trees), target)

    build("The book from nothing", 1.33, "full")
    for tree in trees:
        with (tree / "src/replicate/figures/style.py").open("a") as style:
            style.write("WIDTH = 7.3\n")
    build("  after a change to every figure", 10, "full")
    build("A draft from nothing", 2, "draft", "--draft")


def tests(scratch: Path, trees: list[Path]) -> None:
    then, now = trees
    pytest = "-m", "pytest", "-q"
    in_parallel = wait_for(now, *pytest, "-n", "auto", "--dist", "loadfile")
    row("The tests", wait_for(then, *pytest).seconds, in_parallel.seconds, 2)


def main() -> None:
    parts = {part.__name__: part for part in (commands, sweeps, peers, book, tests)}
    if not set(chosen := sys.argv[1:] or list(parts)[:3]) <= set(parts):
        sys.exit(__doc__)
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        trees = [scratch / "release", scratch / "today"]
        for tree, commit in zip(trees, (RELEASE, "HEAD"), strict=True):
            archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                files.extractall(tree, filter="data")
            subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "src"], check=True)
        print(f"{'Seconds':<44}{'Other':>9}{'Ours':>9}{'Ratio':>7}{'Target':>7}")
        for name in chosen:
            parts[name](scratch, trees)


if __name__ == "__main__":
    main()
