"""Each format gives the same table.

The files in `samples/` hold `VISITS`. LibreOffice wrote the .xls, .xlsm and .ods, pyxlsbwriter the
.xlsb, and pyreadstat the .sas7bdat.
"""

import datetime
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal

from ensemblage import read_data

VISITS = pd.DataFrame(
    {
        "age": [61, 47, 55, 39],
        "bmi": [24.5, np.nan, 1031.25, -0.5],
        "site": ["Zürich", "New York", "Zürich", np.nan],
        "seen": np.array(["2024-01-31", "2023-12-02", "2024-03-15", "1952-07-04"], "M8[us]"),
    }
)


@pytest.mark.parametrize("suffix", ["xls", "xlsb", "xlsm", "ods", "sas7bdat"])
def test_a_sample_is_read(suffix):
    assert_frame_equal(read_data(Path(__file__).parent / "samples" / f"visits.{suffix}"), VISITS)


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        ("zsav", partial(pyreadstat.write_sav, compress=True)),
        ("por", pyreadstat.write_por),
        ("xpt", partial(pyreadstat.write_xport, file_format_version=5)),
        ("xpt", partial(pyreadstat.write_xport, file_format_version=8)),
    ],
)
def test_a_statistical_file_keeps_its_dates_and_times_of_day(tmp_path, suffix, write):
    table = VISITS.replace("Zürich", "Bern").rename(columns=str.upper)  # all that .por can hold
    clocks = [datetime.time(8, 30), None, datetime.time(0), datetime.time(23, 15)]
    write(table.assign(SEEN=table.SEEN.dt.date, CLOCK=clocks), path := tmp_path / f"a.{suffix}")
    assert_frame_equal(read_data(path), table.assign(CLOCK=[8.5, np.nan, 0, 23.25]))
