import csv
import io
import json

import matplotlib
import numpy as np
import pandas as pd

from replicate.figures.exhibit import Table, as_csv
from replicate.figures.movable import Axis, Line, Slider, View, movable
from replicate.studies.lms.exhibits import single_layer


def test_names_stay_text_in_html():
    frame = pd.DataFrame({"<i>": ["<script>"]}, index=pd.Index(["<b>"], name="<u>"))
    html = Table(frame, "")._repr_html_()
    assert html.count("&lt;") == 4
    assert "<script>" not in html


def test_names_stay_text_in_a_spreadsheet_and_numbers_stay_numbers():
    frame = pd.DataFrame({"=name": ["=1+1", "@x", "plain"], "value": [-1.5, 2, np.nan]})
    rows = list(csv.reader(io.StringIO(as_csv(frame))))
    assert rows == [["'=name", "value"], ["'=1+1", "-1.5"], ["'@x", "2.0"], ["plain", ""]]


def test_a_gap_is_a_dash_and_divergence_is_infinity():
    text = Table(pd.DataFrame({"x": [np.nan, np.inf, 0.126]}), "", "{:.2f}").text()
    assert list(text["x"]) == ["–", "∞", "0.13"]


def test_a_table_with_no_rows_says_so():
    table = Table(pd.DataFrame({"a": [], "b": []}), "")
    assert "There is none." in table._repr_html_()
    assert table.csv().strip() == "index,a,b"


def test_drawing_leaves_the_callers_style_alone():
    before = dict(matplotlib.rcParams)
    assert single_layer().png.startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams) == before


def test_a_csv_gives_every_percentage_in_per_cent_and_says_so():
    frame = pd.DataFrame({"Hits": [0.53], "MAPE (%)": [0.55], "Gap": [0.25], "Ratio": [0.5]})
    formats = {"Hits": "{:.1%}", "MAPE (%)": "{:.2f}", "Gap": "{:.2f}%", "Ratio": "{:.2f}"}
    written = Table(frame.rename_axis("Model"), "", formats).csv()
    assert written == "Model,Hits (%),MAPE (%),Gap (%),Ratio\n0,53.0,0.55,0.25,0.5\n"


def test_a_movable_figure_holds_every_view_and_its_still_is_the_first_one_shown():
    def view(slope, shift):
        values = pd.Series([shift, slope + shift, np.nan], pd.date_range("2020-01-01", periods=3))
        return View({"line": Line(values, "red")}, f"{slope} {shift}")

    sliders = [Slider("Slope", "012", 2), Slider("Shift", "01", 1)]
    plot = movable(sliders, view, Axis("x"), Axis("y"), "", "")
    assert list(plot.figure.axes[0].lines[0].get_ydata()[:2]) == [1, 3]
    whole = json.loads(plot.views)
    assert [note for note, _ in whole["views"]] == ["0 0", "0 1", "1 0", "1 1", "2 0", "2 1"]
    [[*_, x, y]] = whole["views"][4][1]
    assert (whole["arrays"][x][0], whole["arrays"][y]) == ("2020-01-01", [0, 2, None])
