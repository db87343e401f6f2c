"""What people write around a table, and in its cells."""

import io
import warnings

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook
from pandas.testing import assert_frame_equal

from ensemblage import read_data

NAMES = "name,age,crp,sex\n"
BODY = "Ann,61,2.5,f\nBo,47,8.25,m\nCy,55,1.5,m\nDi,39,12.5,f\nEd,70,3.5,m\nMax,52,4.5,m\n"
TABLE = pd.read_csv(io.StringIO(NAMES + BODY))


@pytest.fixture(params=["csv", "xlsx"])
def read(request, tmp_path):
    """Reads text with commas as it is, or as the workbook that Excel would make of it."""

    def number(cell):
        try:
            return float(cell)
        except ValueError:
            return cell or None

    def read(text, **options):
        path, book = tmp_path / f"data.{request.param}", Workbook()
        for line in text.splitlines():
            book.active.append([number(cell) for cell in line.split(",")])
        book.save(path) if request.param == "xlsx" else path.write_text(text, encoding="utf-8")
        return read_data(path, **options)

    return read


def column(*cells):
    return "x,other\n" + "".join(f"{cell},a\n" for cell in cells)


@pytest.mark.parametrize(
    "footer",
    [
        ",324,32.75,",
        "Gesamt,324,32.8,",
        "Total (n=6),324,,",
        "Mean,54,5.5,\nSD,10.8,4.2,\nn,6,6,",
        "Total,324,32.75,\n,,,\nSource: the ward's records,,,",
        "* estimated,,,",
        ",,,\nPreliminary,,,",
    ],
)
def test_totals_and_notes_under_the_table_are_left_out(read, footer):
    with pytest.warns(UserWarning, match="Row [89] is left out"):
        assert_frame_equal(read(NAMES + BODY + footer), TABLE)


@pytest.mark.parametrize("last", ["Min,50,2,", "Ann Lee,,,", "Mean,50,2,male", ",900,99,"])
def test_a_last_record_that_only_resembles_those_stays(read, last):
    with warnings.catch_warnings(action="error"):
        assert len(read(NAMES + BODY + last)) == 7


@pytest.mark.parametrize(
    "header",
    [
        NAMES + ",years,mg/L,\n",
        NAMES + "First name,Age at entry,C-reactive protein,Sex at birth\n",
        NAMES + NAMES,
        "name,Baseline,,sex\n,age,crp,\n",
        "Patient,Baseline,,\n" + NAMES,
    ],
)
def test_a_header_of_two_rows_gives_the_names(read, header):
    assert_frame_equal(read(header + BODY), TABLE)


def test_a_repeated_name_takes_the_heading_above_it(read):
    table = read("arm,Before,,After,\n,sbp,dbp,sbp,dbp\na,140,90,130,85\nb,150,95,149,94\n")
    assert list(table) == ["arm", "Before sbp", "Before dbp", "After sbp", "After dbp"]
    assert table["After sbp"].tolist() == [130, 149]


def test_a_first_record_with_words_for_numbers_is_not_taken_for_a_heading(read):
    with pytest.raises(ValueError, match="'refused' in row 2"):
        read(NAMES + "Al,refused,unknown,m\n" + BODY)


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    book = Workbook()
    for row in [["site", "Labs", None], [None, "hb", "crp"], ["Oslo", 13, 2], [None, 11, 9]]:
        book.active.append(row)
    for cells in ("A1:A2", "B1:C1", "A3:A4"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "book.xlsx")
    expected = {"site": ["Oslo", "Oslo"], "hb": [13, 11], "crp": [2, 9]}
    assert read_data(tmp_path / "book.xlsx").to_dict("list") == expected


def test_one_word_in_several_spellings_is_one_level(read):
    table = read(column("male", "Male", "MALE ", "Male", "Female.", "Female", "Female", "y", "Y"))
    assert table.x.tolist() == ["Male"] * 4 + ["Female"] * 3 + ["Y"] * 2


@pytest.mark.parametrize("codes", [["AA", "Aa", "aa"], ["a", "A", "m", "M"]])
def test_genotypes_and_letters_keep_their_case(read, codes):
    with pytest.warns(UserWarning, match="kept apart"):
        assert read(column(*codes)).x.tolist() == codes


def test_identifiers_keep_their_case(read):
    keys = ["kQ1", *(f"kq{number}" for number in range(30))]
    assert read(column(*keys)).x.tolist() == keys


def test_a_value_beyond_a_limit_is_the_limit(read):
    with pytest.warns(UserWarning, match="'<5' in row 2"):
        table = read(column("<5", "<5", 7.5, "< 5", "≥90", "NA"))
    np.testing.assert_array_equal(table.x, [5, 5, 7.5, 5, 90, np.nan])
    bands = ["<20", "20-39", ">=40"]
    assert read(column(*bands)).x.tolist() == bands


def test_times_of_day_are_hours_but_titres_are_not(read):
    table = read(column("08:30", "", "2:15 PM", "12:00 am", "23:59:24"))
    np.testing.assert_allclose(table.x, [8.5, np.nan, 14.25, 0, 23.99])
    assert read(column("1:40", "1:80")).x.tolist() == ["1:40", "1:80"]


def test_a_bare_number_among_percentages_is_refused(read):
    with pytest.raises(ValueError, match=r"'12' in row 3, beside '15%'"):
        read(column("15%", 12, "20%"))


def test_measurements_with_their_unit_are_pointed_out(read):
    with pytest.warns(UserWarning, match="without its unit"):
        read(column(*(f"{dose} mg" for dose in range(30))))
