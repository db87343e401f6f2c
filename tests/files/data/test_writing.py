"""Text stays text in a spreadsheet, and everything else stays as it was."""

import csv

import pyarrow as pa
import pytest
from openpyxl import load_workbook

from ensemblage.files.data.writing import write_tables

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =1", "\t=1"]
HARMLESS = ["00123", "9007199254740993", "-5", "-0.5", "-", "a,b", 'say "x"', "<b>"]


def test_only_formulas_get_an_apostrophe_in_csv(tmp_path):
    tables = [pa.table({"=name": [text], "x": [-1.5]}) for text in FORMULAS + HARMLESS]
    write_tables(tables, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "x"]
    assert rows == [[text, "-1.5"] for text in [*(f"'{f}" for f in FORMULAS), *HARMLESS]]


def test_a_workbook_holds_all_text_as_text(tmp_path):
    write_tables([pa.table({"id": FORMULAS + HARMLESS})], tmp_path / "out.xlsx")
    cells = load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [(cell.value, cell.data_type) for cell in cells] == [
        (t, "s") for t in FORMULAS + HARMLESS
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_failure_midway_leaves_the_earlier_file(tmp_path, name):
    def tables():
        yield pa.table({"x": [1]})
        raise KeyboardInterrupt

    (tmp_path / name).write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_tables(tables(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
