"""Columns as numbers, as bins and as a design."""

from datetime import time
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow
import pytest

from ensemblage.core.bins import binned
from ensemblage.core.design import designed
from ensemblage.core.frames import as_source, new_table, training_table
from ensemblage.core.table import Column
from ensemblage.kernels.binning import MISSING


def table_of(**columns):
    X = pd.DataFrame(columns)
    return training_table(X, np.ones(len(X), bool))


def test_each_type_of_column_is_read_as_its_kind():
    table = table_of(
        whole=pd.array([1, None, 3], "Int64"),
        flag=[True, None, False],
        text=["x10", "x2", None],
        grade=pd.Categorical(["high", "low", None], ["low", "middle", "high"], ordered=True),
        day=pd.to_datetime(["1970-01-02 01:00+01:00", None, "1969-12-31 13:00+01:00"]),
        stay=pd.to_timedelta([36, None, 0], "h"),
    )
    kinds = ["number", "boolean", "category", "ordinal", "date", "number"]
    assert [column.kind for column in table.schema.columns] == kinds
    gap = np.nan
    expected = [[1, gap, 3], [1, gap, 0], [1, 0, gap], [2, 0, gap], [1, gap, -0.5], [1.5, gap, 0]]
    np.testing.assert_array_equal(table.values, expected)


@pytest.mark.parametrize(
    ("values", "message"), [([np.inf], "'x' holds infinity"), (["tall"], "'x' held numbers")]
)
def test_a_value_that_is_no_finite_number_is_refused(values, message):
    with pytest.raises(ValueError, match=message):
        new_table(pd.DataFrame({"x": values}), table_of(x=[1.0, 2]).schema)


def test_bins_part_the_closest_and_the_farthest_values():
    values = [-1.7e308, -1, 0, 5e-324, 1, np.nextafter(1, 2), 1.7e308]
    np.testing.assert_array_equal(binned(table_of(x=values))[1][:, 0], np.arange(7))


def test_a_missing_value_has_its_own_bin_only_if_training_had_one():
    table = table_of(a=[1, 2, 3], b=[1, np.nan, 3], c=["u", "v", "v"], d=["u", None, "v"])
    new = new_table(pd.DataFrame(dict.fromkeys("abcd", (None,))), table.schema)
    assert binned(table)[0].codes(new).tolist() == [[1, MISSING, 1, MISSING]]


def test_of_too_many_levels_the_commonest_get_bins_and_the_rest_share_one():
    levels = np.arange(300).repeat(np.where(np.arange(300) < 46, 5, 6))
    codes = binned(table_of(code=levels.astype(str)))[1][:, 0]
    np.testing.assert_array_equal(codes, np.where(levels < 46, 254, levels - 46))


def test_a_design_has_filled_numbers_then_dummies_and_steps_then_flags():
    grade = pd.Categorical.from_codes([0, 1, 2, 1], ["low", "middle", "high"], ordered=True)
    design, matrix = designed(
        table_of(x=[1, 2, np.nan, 9], site=["b", "a", "b", None], grade=grade)
    )
    assert dict(zip(design.names, matrix.tolist(), strict=True)) == {
        "x": [1, 2, 2, 9],
        "grade>=middle": [0, 1, 1, 1],
        "grade>=high": [0, 0, 1, 0],
        "site=a": [0, 1, 0, 0],
        "site is missing": [0, 0, 0, 1],
        "x is missing": [0, 0, 1, 0],
    }


def test_an_encoding_learns_nothing_from_rows_outside_its_training_set():
    table = table_of(x=[1, 2, 3, np.nan, 900], site=["a", "b", "b", "c", "c"])
    alone = table_of(x=[1, 2, 3], site=["a", "b", "b"])
    with pytest.warns(UserWarning, match="not seen in training"):
        new = new_table(table.source, alone.schema)
    part = table.take(np.arange(3))
    np.testing.assert_array_equal(designed(part)[0].matrix(table), designed(alone)[0].matrix(new))
    np.testing.assert_array_equal(binned(part)[0].codes(table), binned(alone)[0].codes(new))


def test_periods_are_dates_and_durations_held_as_objects_are_days():
    table = table_of(
        month=pd.PeriodIndex(["1970-01", None, "1970-03"], freq="M"),
        stay=pd.Series([pd.Timedelta(hours=36), None, pd.Timedelta(0)], dtype=object),
    )
    assert [column.kind for column in table.schema.columns] == ["date", "number"]
    np.testing.assert_array_equal(table.values, [[0, np.nan, 59], [1.5, np.nan, 0]])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([time(9, 30), None, time(23, 0, 36)], [9.5, np.nan, 23.01]),
        (pd.array([time(9, 30), None, time(0)], "time64[us][pyarrow]"), [9.5, np.nan, 0]),
        ([Decimal("1.5"), 2, 2.5], [1.5, 2, 2.5]),
        (np.array([1, pd.NaT, 3], object), [1, np.nan, 3]),
    ],
)
def test_times_of_day_are_hours_and_mixed_numbers_are_numbers(values, expected):
    table = table_of(x=values)
    assert table.schema.columns[0].kind == "number"
    np.testing.assert_allclose(table.values[0], expected)
    np.testing.assert_allclose(new_table(table.source, table.schema).values[0], expected)


def test_an_ordered_arrow_dictionary_keeps_its_order():
    grades = pyarrow.array(pd.Categorical(["high", "low"], ["low", "high"], ordered=True))
    table = table_of(x=pd.arrays.ArrowExtensionArray(grades))
    assert table.schema.columns[0] == Column("x", "ordinal", ("low", "high"))


def test_measurements_that_a_few_words_made_text_get_a_warning():
    with pytest.warns(UserWarning, match="'crp' mixes numbers with '<0.5'"):
        table_of(crp=["<0.5", *map(str, np.arange(30) / 4)] * 2)


@pytest.mark.parametrize(
    "X", [{"a": [0, 2], "b": [1.5, 0]}, np.rec.fromrecords([(0, 1.5), (2, 0)], names="a,b")]
)
def test_a_dict_of_columns_and_a_structured_array_are_tables(X):
    table = training_table(as_source(X), np.ones(2, bool))
    assert table.schema.names == ["a", "b"] and table.values.tolist() == [[0, 2], [1.5, 0]]
