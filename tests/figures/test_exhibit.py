import csv
import io

import matplotlib
import numpy as np
import pandas as pd

from replicate.figures.exhibit import Table, as_csv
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


def test_drawing_leaves_the_callers_style_alone():
    before = dict(matplotlib.rcParams)
    assert single_layer().png.startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams) == before
