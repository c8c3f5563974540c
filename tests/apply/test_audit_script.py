"""Scripts and notebooks, each run for real in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import replicate
from replicate.apply.script import runner
from replicate.errors import ReplicateError

REPLICATE = [sys.executable, "-c", "from replicate.cli import app; app()"]
# Without pandas a run takes a fifth of the time. The line to be named ends in "# here".
ARRAYS = """import numpy as np
opening, close = np.loadtxt("p.csv", delimiter=",", skiprows=1, usecols=(1, 4), unpack=True)
"""
TABLE = """import numpy as np, pandas as pd
df = pd.read_csv("p.csv")
"""
RIDGE = """
class Ridge:
    def fit(self, X, y):
        X = np.asarray(X, float)
        self.w = np.linalg.solve(X.T @ X + np.eye(X.shape[1]), X.T @ np.asarray(y, float))
        return self
    def predict(self, X):
        return np.asarray(X, float) @ self.w
"""
SPLIT = "X_train, X_test, y_train, y_test = X[:300], X[300:], y[:300], y[300:]"
FIT = """
model = Ridge().fit(X_train, y_train)
pred = model.predict(X_test)
"""
LEARN = f"{RIDGE}{SPLIT}{FIT}"
NEXT_CLOSE = "X, y = close[:-1, None], close[1:]\n"
WINDOWS = """
def windows(values, ahead):
    X, y = [], []
    for i in range(5, len(values) - ahead + 1):
        X.append(values[i - 5 : i])
        y.append(values[i : i + ahead])
    return np.array(X), np.array(y)
"""


def with_feature(code):
    return f"""{TABLE}df["target"] = df.close.shift(-1)
df["unused"] = df.close.rolling(9, center=True, min_periods=1).mean()
df["feature"] = {code}
df = df.dropna()
X = df[["close", "feature"]]
y = df["target"]
{LEARN}"""


@pytest.fixture(autouse=True)
def prices(nasdaq):
    nasdaq.to_csv("p.csv")


def audit(code, forecast="pred", actual=None, files="p.csv", **options):
    Path("s.py").write_text(code)
    return replicate.audit_script("s.py", files, forecast, actual, **{"cuts": 2} | options)


def marked(code):
    [number] = [n for n, line in enumerate(code.split("\n"), 1) if line.endswith("# here")]
    return number


LEAKS = {
    "centred": with_feature("df.close.rolling(3, center=True).mean()  # here"),
    "shifted from the future": with_feature("df.open.shift(-1)  # here"),
    "fitted on everything": f"{ARRAYS}close = close / close.max()  # here\n{NEXT_CLOSE}{LEARN}",
    "same day": f"{ARRAYS}X = np.c_[opening, close]  # here\ny = close\n{LEARN}",
    "shuffled": f"{ARRAYS}{NEXT_CLOSE}X, y = np.hsplit(np.random.permutation(np.c_[X, y]), 2)"
    f"  # here\n{LEARN}",
    "labels across the split": f"{ARRAYS}{WINDOWS}X, y = windows(close, 3){RIDGE}{SPLIT}"
    f"  # here{FIT}",
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_proved_in_a_few_runs_and_its_line_named(kind):
    seen = []
    found = audit(LEAKS[kind], progress=seen.append)
    assert (found.leaks, found.line, found.kind) == (True, marked(LEAKS[kind]), kind)
    assert (found.exit_status, found.cell) == (1, None)
    assert seen == list(range(1, found.runs + 1)) and found.runs <= 7


HONEST = {
    "a label made by a shift": (with_feature("df.close.rolling(5).mean()"), "pred", None),
    "several steps": (
        f"{ARRAYS}{WINDOWS}{RIDGE}X_train, y_train = windows(close[:300], 3)\n"
        f"X_test, y_test = windows(close[295:], 3){FIT}",
        "pred",
        None,
    ),
    "several steps in one row": (
        f"{ARRAYS}{WINDOWS}X, y = windows(close[300:], 3)\npred = X[:, -3:] * 1.01",
        "pred.ravel()",
        "y.ravel()",
    ),
    "unseeded noise": (
        f"{ARRAYS}import random\npred = close[:-1] + np.random.rand(399) + random.random()"
        " + np.random.default_rng().random(399)",
        "pred[300:]",
        "close[301:]",
    ),
    "no library at all, and inside a function": (
        """import csv
def main():
    close = [float(row["close"]) for row in csv.DictReader(open("p.csv"))]
    pred, test = [], close[300:]
    for day in range(300, len(close)):
        pred.append(sum(close[day - 3 : day]) / 3)
if __name__ == "__main__":
    main()
""",
        "pred",
        "test",
    ),
}


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_program_is_clean(name):
    found = audit(*HONEST[name])
    assert (found.leaks, found.line, found.exit_status) == (False, None, 0)


def test_a_file_that_is_newest_first_and_never_sorted(nasdaq):
    nasdaq[::-1].to_csv("p.csv")
    found = audit(ARRAYS + NEXT_CLOSE + LEARN)
    assert (found.leaks, found.line, found.kind) == (True, 2, "newest first")
    assert audit(f"{ARRAYS}close = close[::-1]\n{NEXT_CLOSE}{LEARN}").leaks is False


def test_the_open_can_be_declared_known_ahead():
    code = f"{ARRAYS}pred = opening[300:]"
    found = audit(code, actual="close[300:]")
    assert (found.leaks, found.columns) == (True, ("open",))
    assert "--known-ahead open" in " ".join(repr(found).split())
    assert audit(code, actual="close[300:]", known_ahead=["Open"]).leaks is False
    assert audit(code.replace("[300:]", "[301:]"), actual="close[300:-1]", known_ahead="open").leaks


def test_scaled_returns_are_judged_as_prices_and_the_leak_is_priced(nasdaq):
    code = f"{ARRAYS}moves = np.diff(np.log(close))\ny_test = (moves / moves.std() + 3)[300:]"
    found = audit(code, "y_test", "y_test", worth=4)
    assert list(found.forecasts["date"]) == list(nasdaq.index[301:])
    assert list(found.forecasts["forecast"]) == pytest.approx(list(nasdaq["close"][301:]))
    worth = found.hindsight
    assert (found.skill, worth.forecasts) == ("better", 4)
    assert worth.as_written == pytest.approx(0, abs=1e-9)
    assert worth.without_future == pytest.approx(worth.baseline)


def test_forecasts_in_prices_are_scored_beside_actual_values_left_scaled():
    found = audit(f"{ARRAYS}y_test = close[300:] / 1e4\npred = close[300:] + 1", actual="y_test")
    assert list(found.forecasts["forecast"] - found.forecasts["actual"]) == pytest.approx([1] * 100)


def test_a_ready_made_label_is_not_taken_for_a_leak(nasdaq):
    nasdaq.assign(swing=nasdaq["close"].diff(-1).abs()).to_csv("p.csv")
    code = f"{TABLE}X, y = df[['close']][:-1], df.swing[:-1]{LEARN}"
    found = audit(code, cuts=1)
    assert (found.leaks, found.columns) == (None, ("swing",))


def test_a_direction_is_judged_as_a_direction(nasdaq):
    found = audit(f"{ARRAYS}up = np.diff(close) > 0", "up[299:-1]", "up[300:]")
    up = (nasdaq["close"].diff() > 0).to_numpy()
    assert (found.leaks, found.as_dict()["relative_rmse"]) == (False, None)
    assert found.score.hit_rate == pytest.approx((up[300:-1] == up[301:]).mean())
    assert found.score.baseline == pytest.approx(max(up[301:].mean(), 1 - up[301:].mean()))


def test_a_leak_that_turns_no_call_shows_in_the_scores():
    code = f"""{ARRAYS}
class Momentum:
    def decision_function(self, X):
        return X / close.max()
    def predict(self, X):
        return X > 0
moves, model = np.diff(close), Momentum()
pred = model.predict(moves[299:-1])
"""
    assert audit(code, actual="moves[300:] > 0").leaks


def test_labels_across_the_split_that_sway_no_forecast_are_not_called_clean():
    code = f"""{ARRAYS}{WINDOWS}
class Oldest:
    def fit(self, X, y):
        self.move = y[0] / X[0, -1]
X, y = windows(close, 3)
{SPLIT}  # here
model = Oldest()
model.fit(X_train, y_train)
pred = X_test[:, -1:] * model.move
"""
    found = audit(code, cuts=1)
    assert found.leaks is None and f"labels of line {marked(code)} reach" in found.check.reason
    assert audit(code.replace("[:300]", "[:298]"), cuts=1).leaks is False


def test_without_dates_a_leak_is_proved_and_honesty_is_not():
    honest = f"{ARRAYS}held_out_test = close[300:]\npred = held_out_test * 1.01"
    found = audit(honest)
    assert (found.leaks, found.exit_status) == (None, 2) and "--actual" in found.check.reason
    assert audit(honest.replace("1.01", "close.mean()")).line == 4


def test_forecasts_past_the_end_of_the_file_are_not_accused():
    found = audit(f"{ARRAYS}y_test = close[-30:]\npred = close[-1] * 1.01 ** np.arange(30)")
    assert found.leaks is None and "past the end" in found.check.reason


def test_an_index_alone_cannot_say_which_day_a_forecast_is_for():
    code = f"{TABLE}pred = df.set_index('date').close.rolling(3).mean()"
    assert audit(code, "pred.shift()", cuts=1).leaks is False
    assert audit(code, cuts=1).leaks is None


def test_several_series_in_one_file(nasdaq, sp500):
    pd.concat({"A": nasdaq, "B": sp500}, names=["ticker"]).to_csv("p.csv")
    code = f"""{TABLE}df["pred"] = df.groupby("ticker").close.shift()
test = df[df.date > "2018-09"]"""
    assert audit(code, "test.pred", "test.close", cuts=1).leaks is False
    leaking = audit(code.replace("shift()", "transform('mean')"), "test.pred", "test.close")
    assert (leaking.leaks, leaking.line) == (True, 3)


def test_what_was_made_beforehand_is_never_called_clean(nasdaq):
    nasdaq.assign(smooth=nasdaq["close"].shift(-1).ffill()).to_csv("p.csv")
    code = f"{ARRAYS}pred = np.loadtxt('p.csv', delimiter=',', skiprows=1, usecols=7)[299:-1]"
    found = audit(code, actual="close[300:]", cuts=1)
    assert (found.leaks, found.columns, found.skill) == (None, ("smooth",), None)
    assert audit(code, actual="close[300:]", cuts=1, known=["smooth"]).leaks is False

    Path("weights.csv").write_text("1.01")
    code = f"{ARRAYS}pred = close[299:-1] * np.loadtxt('weights.csv')"
    assert "'weights.csv'" in audit(code, actual="close[300:]", cuts=1).check.reason


def test_a_program_that_differs_from_run_to_run_is_not_accused():
    found = audit(f"{ARRAYS}import time\npred = close + time.time() % 100", actual="close")
    assert found.leaks is None and "two runs" in found.check.reason


@pytest.mark.parametrize(
    "path", ["Path.cwd().parent / 'p.csv'", "HOME + '/p.csv'", r"r'C:\\Users\\me\\P.CSV'"]
)
def test_the_prices_are_served_by_any_path(path, tmp_path):
    Path("code").mkdir()
    code = f"from pathlib import Path\nHOME = {str(tmp_path)!r}\n" + ARRAYS.replace('"p.csv"', "f")
    Path("code/s.py").write_text(code.replace("opening,", f"f = open({path})\nopening,"))
    assert replicate.audit_script("code/s.py", "p.csv", "close[300:]", "close[300:]").leaks


def test_yfinance_is_answered_from_the_file(nasdaq):
    code = """import yfinance as yf
close = yf.download("QQQ", start="2018-01-01", end="2018-12-01")["Close"]["QQQ"]
assert close.equals(yf.Ticker("QQQ").history(period="max")["Close"][close.index])
pred = close.shift(-1)"""
    found = audit(code, actual="close")
    assert (found.leaks, found.line) == (True, 4)
    assert list(found.forecasts["actual"]) == list(nasdaq["close"]["2018-01":"2018-11"][:-1])


@pytest.mark.parametrize(("folder", "name"), [(".hidden/work", "f.csv"), ("work", "f.csv.gz")])
def test_another_data_file_is_noticed_wherever_it_lies(nasdaq, monkeypatch, folder, name):
    Path(folder).mkdir(parents=True)
    monkeypatch.chdir(folder)
    nasdaq.to_csv("p.csv")
    pd.Series([1.01]).to_csv(name, index=False, header=False)
    code = f"{ARRAYS}pred = close[299:-1] * np.loadtxt({name!r})"
    found = audit(code, actual="close[300:]", cuts=1)
    assert found.leaks is None and repr(name) in found.check.reason


def test_one_file_does_not_stand_for_two_tickers():
    with pytest.raises(ReplicateError, match="no prices were given for SPY"):
        audit('import yfinance as yf\npred = yf.download(["SPY", "P"])["Close"]')


def test_making_a_folder_that_is_there_does_not_empty_it():
    Path("code").mkdir()
    Path("data").mkdir()
    Path("data/note.txt").touch()
    Path("code/s.py").write_text(f"""{ARRAYS}import os
os.makedirs("../data", exist_ok=True)
assert os.listdir("../data") == ["note.txt"]
pred = close[299:-1]""")
    assert (
        replicate.audit_script("code/s.py", "p.csv", "pred", "close[300:]", cuts=1).leaks is False
    )


def test_the_readers_files_are_never_touched(tmp_path):
    for folder in ("code", "results"):
        Path(folder).mkdir()
        Path(folder, "old.txt").write_text("mine")
    Path("code/helper.py").write_text("ONE = 1")
    Path("shared.py").write_text("TWO = 2")
    Path("code/s.py").write_text(f"""{ARRAYS}
import os, shutil, sqlite3, sys
from pathlib import Path
sys.path.append("..")
import helper, shared
home = Path({str(tmp_path)!r})
Path("old.txt").write_text("lost")
with open(home / "results/old.txt", "a") as file:
    file.write(" and more")
assert Path("../results/old.txt").read_text() == "mine and more"
os.makedirs(home / "new/deep")
np.savetxt(home / "p.csv", close)
os.replace(home / "shared.py", home / "new/moved.py")
os.remove(home / "code/helper.py")
shutil.rmtree(home / "results")
try:
    sqlite3.connect(home / "base.db")
except PermissionError:
    pred = close
""")

    def tree():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = tree()
    assert replicate.audit_script("code/s.py", "p.csv", "pred", "close").leaks
    assert tree() == before


def notebook(*cells):
    listed = [{"cell_type": "markdown", "source": "# <b>Title</b>"}]
    listed += [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    Path("n.ipynb").write_bytes(json.dumps({"cells": listed}).encode("utf-8-sig"))


def test_the_command_on_a_notebook_as_people_save_them():
    notebook(
        "!touch ran\r\npip install numpy\r\n%matplotlib inline\r\nfrom google.colab import drive",
        "%%bash\ntouch ran",
        f"%%time\n{ARRAYS}np.mean?\ndisplay(close)\nplt.plot(later)",
        "\n\n%time pred = close / close.max()  # <i>\x1b\nprint('noise')",
        "input()",
        "this is not Python",
    )
    words = ["audit", "n.ipynb", "p.csv", "--forecast", "pred", "--actual", "close", "--out", "o"]
    done = subprocess.run([*REPLICATE, *words, "--json"], capture_output=True, text=True)
    found = json.loads(done.stdout)
    assert (done.returncode, found["leaks"], found["cell"], found["line"]) == (1, True, 5, 3)
    assert "cell 6, line 1 with EOFError" in found["notes"][0]
    assert found["notes"][1].endswith("passed over: cell 4, line 6.")
    assert not Path("ran").exists()
    assert "# &lt;i&gt;" in Path("o/audit-report.html").read_text()


@pytest.mark.parametrize(
    ("code", "options", "message"),
    [
        (f"{ARRAYS}y_pred = close[1:]", {"forecast": None}, r"are y_pred \(399 rows\)$"),
        (f"{ARRAYS}y_pred = close[1:]", {}, "name 'pred' is not defined; the likely ones are y_"),
        (f"{ARRAYS}pred = close[1:]", {"actual": "close"}, "399 rows and close has 400"),
        (f"{ARRAYS}pred = close\nx = 1 / 0\npred = close * 2", {}, "line 4 with ZeroDivisionError"),
        ("import absent", {}, "line 1 with ModuleNotFoundError.*--python"),
        ("open('AAPL.csv')", {}, "AAPL.csv.*under its own name"),
        ("\npred = (", {}, "line 2 with SyntaxError"),
        ("import os; os._exit(3)", {}, "ended early, with status 3"),
        ("while True: pass", {"timeout": 0.3}, "still running after 0.3 seconds"),
        ("", {"forecast": "y ="}, "takes a Python expression"),
        ("", {"python": "no/python"}, "no Python at no/python"),
        ("", {"known_ahead": ["close"]}, "nothing left to check"),
        ("", {"known_ahead": ["opne"]}, "no column 'opne'"),
        ("", {"start": "2018-01-01"}, "--start and --end do not apply"),
    ],
)
def test_a_mistake_is_named(code, options, message):
    with pytest.raises(ReplicateError, match=message):
        audit(code, **options)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("s.py p.csv --placebos 3", "--placebos is for MODEL.py:FUNCTION"),
        ("s.py:f p.csv --forecast y", "--forecast is for a script"),
        ("s.py:f p.csv p.csv", "one price file"),
    ],
)
def test_an_option_for_the_other_kind_of_code_is_refused(command, words, message):
    result = command("audit", *words.split())
    assert result.exit_code == 2 and message in result.stderr


def test_a_folder_past_the_limit_is_refused_and_an_environment_is_not_counted(monkeypatch):
    monkeypatch.setattr(runner, "MAX_FOLDER_FILES", 3)
    Path("env").mkdir()
    for name in ("pyvenv.cfg", "a", "b"):
        Path("env", name).touch()
    with pytest.raises(ReplicateError, match="ZeroDivisionError"):
        audit("x = 1 / 0")
    Path("env/pyvenv.cfg").unlink()
    with pytest.raises(ReplicateError, match="folder of its own"):
        audit("x = 1 / 0")


def test_a_python_with_no_packages_at_all(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    code, *names = HONEST["no library at all, and inside a function"]
    code = f"import importlib.util\nassert not importlib.util.find_spec('numpy')\n{code}"
    python = "bare/Scripts/python" if os.name == "nt" else "bare/bin/python"
    found = audit(code.replace("day - 3 : day", "day - 2 : day + 1"), *names, python=python)
    assert (found.leaks, found.line) == (True, 8)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_no_process_outlives_the_command():
    sleep = "import time; time.sleep(300)"
    Path("s.py").write_text(
        f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {sleep!r}])"
    )
    command = subprocess.Popen([*REPLICATE, "audit", "s.py", "p.csv", "--forecast", "x"])
    while len(family := psutil.Process(command.pid).children(recursive=True)) < 3:
        assert command.poll() is None
        time.sleep(0.1)
    command.send_signal(signal.SIGKILL)
    command.wait()
    _, alive = psutil.wait_procs(family, timeout=5)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
