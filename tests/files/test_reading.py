"""Files as people save them give the table that was meant, or a message that names the cause."""

import datetime
import warnings

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook
from pandas.testing import assert_frame_equal

from ensemblage import read_data
from ensemblage.files.data import delimited, labelled
from tests.strategies import quickly

CLEAN = """\
age,bmi,site,seen,smokes
61,24.5,Zürich,2024-01-31,True
47,,New York,2023-12-02,False
55,1031.25,Zürich,2024-03-15,False
39,-0.5,,2022-07-04,True
"""
TABLE = pd.DataFrame(
    {
        "age": [61, 47, 55, 39],
        "bmi": [24.5, np.nan, 1031.25, -0.5],
        "site": ["Zürich", "New York", "Zürich", np.nan],
        "seen": np.array(["2024-01-31", "2023-12-02", "2024-03-15", "2022-07-04"], "M8[us]"),
        "smokes": [True, False, False, True],
    }
)
LINES = CLEAN.splitlines()
FROM_R = """\
"","age","bmi","site","seen","smokes"
"1",61,24.5,"Zürich",2024-01-31,TRUE
"2",47,NA,"New York",2023-12-02,FALSE
"3",55,1031.25,"Zürich",2024-03-15,FALSE
"4",39,-0.5,NA,2022-07-04,TRUE
"""
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1031", "1.031"),
    "thousands commas": CLEAN.replace("1031.25", '"1,031.25"'),
    "a byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "a separator line": "sep=;\n" + EUROPEAN,
    "a title": "Clinic export, spring\n\n" + CLEAN,
    "a title of two lines": '"Clinic\nexport",,,,\nBy:,Ann,,,\n' + CLEAN,
    "empty rows": "\n".join([*LINES[:2], "", ",,,,", "  ", *LINES[2:], ",,,,", ""]),
    "empty columns": "".join(f",{line},,\n" for line in LINES),
    "a row of units": "\n".join([LINES[0], "(years),[kg/m2],,-,", *LINES[1:]]),
    "stray spaces": CLEAN.replace(",", " , ").replace("New York", "New\u00a0 York"),
    "a separate accent": CLEAN.replace("ü", "u\u0308", 1),
    "a true minus sign": CLEAN.replace("-0.5", "−0.5"),
    "accountants' brackets": CLEAN.replace("-0.5", "(0.5)"),
    "write.csv": FROM_R,
    "write.table": FROM_R.removeprefix('"",'),
    "a pandas index": TABLE.to_csv(),
    **{
        f"{word} for missing": CLEAN.replace("47,,", f"47,{word},")
        for word in ["NA", "N/A", "NaN", ".", "-", "NULL", "#N/A", "None", "?"]
    },
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_data(tmp_path / name, **options)

    return read


def column(*cells):
    return "x\tother\n" + "".join(f"{cell}\ta\n" for cell in cells)


@pytest.mark.parametrize("form", FORMS)
def test_an_awkward_file_gives_the_clean_table(read, form):
    assert_frame_equal(read(FORMS[form], "DATA.CSV"), TABLE)


def test_a_row_of_totals_is_left_out_with_a_warning(read):
    with pytest.warns(UserWarning, match="Row 6 is left out"):
        assert_frame_equal(read(CLEAN + "Total,1055.25,,,\n"), TABLE)


def test_the_notes_say_what_was_left_out(read):
    notes = " ".join(read("Title\nx,y,void\n1,2,\n,,\n3,5,\n").attrs["notes"])
    assert all(part in notes for part in ["row 2", "1 empty row", "'void'"])


def test_named_rows_become_the_index(read):
    assert read('"","mpg"\n"Fiat",32\n"Volvo",21\n').mpg.to_dict() == {"Fiat": 32, "Volvo": 21}


def test_na_is_a_country_and_none_a_class_but_na_among_numbers_is_missing(read):
    table = read("country,pain,dose,ill\nNA,None,NA,yes\nDE,Mild,2,NA\nUS,None,3,no\n")
    assert table.country.tolist() == ["NA", "DE", "US"]
    assert table.pain.tolist() == ["None", "Mild", "None"]
    assert table.dose.isna().tolist() == [True, False, False]
    assert table.ill.isna().tolist() == [False, True, False]


def test_na_is_missing_where_it_cannot_be_a_name_or_a_code(read):
    assert read(column("low", "NA", "high")).x.isna().tolist() == [False, True, False]
    assert read(column("Chile", "NA", "Peru")).x.notna().all()


def test_an_identifier_may_mix_numbers_and_words(read):
    assert read("id,y\n16,1\n17,1\n17b,0\n").id.tolist() == ["16", "17", "17b"]


def test_in_a_file_from_r_only_the_bare_na_is_missing(read):
    assert read('"country","n"\n"NA",1\nNA,2\n"DE",3\n').country.isna().tolist() == [0, 1, 0]


@pytest.mark.parametrize("cells", [["01", "02", "X"], ["00123", "7"], ["9007199254740993", "1"]])
def test_codes_stay_as_typed(read, cells):
    assert read(column(*cells)).x.tolist() == cells


def test_a_stray_word_is_reported_with_its_row_and_each_remedy_works(read):
    text = "Title\n\n" + column(1.5, 2.5).replace("\n", "\n\n", 1) + "refused\ta\n3\ta\n"
    with pytest.raises(ValueError, match=r"'x'.*'refused' in row 7.*missing=\['refused'\]"):
        read(text)
    np.testing.assert_array_equal(read(text, missing="refused").x, [1.5, 2.5, np.nan, 3])
    assert read(text, types={"x": "category"}).x.tolist() == ["1.5", "2.5", "refused", "3"]


def test_a_common_word_among_numbers_makes_categories_with_a_warning(read):
    with pytest.warns(UserWarning, match=r"mixes numbers with text, such as '3\+' in row 5"):
        assert read(column(*[0, 1, 2, "3+"] * 5)).x.nunique() == 4


def test_a_missing_code_can_hold_for_one_column(read):
    table = read("age,weight\n99.0,99\n40,70\n", missing={"age": [99]})
    assert table.isna().to_numpy().tolist() == [[True, False], [False, False]]


def test_a_mark_that_may_be_thousands_or_decimals_must_be_named(read):
    text = column("1,234", "12,500")
    with pytest.raises(ValueError, match=r"'1,234' in row 2.*decimal=','"):
        read(text)
    assert read(text, decimal=",").x.tolist() == [1.234, 12.5]
    assert read(text, decimal=".").x.tolist() == [1234, 12500]
    assert read("pay;bmi\n1.234;2,5\n").pay.tolist() == [1234]


def test_percentages_and_prices_are_numbers(read):
    table = read('share,price\n12.5%,"$1,200.50"\n50%,-$3.00\n')
    assert table.to_dict("list") == {"share": [0.125, 0.5], "price": [1200.5, -3]}


@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d%b%Y", "%B %d, %Y"]
)
def test_dates_as_text_are_dates(read, form):
    assert read(column(*TABLE.seen.dt.strftime(form))).x.tolist() == TABLE.seen.tolist()


def test_times_keep_their_clock_and_zone(read):
    table = read(column("1/31/2024 1:05 PM", "2024-01-31T14:05:00+01:00", "2024-01-31 13:05"))
    assert set(table.x) == {pd.Timestamp("2024-01-31 13:05")}


def test_an_ambiguous_day_and_month_must_be_named(read):
    text = column("01/01/2024", "01/02/2024")
    with pytest.raises(ValueError, match=r"'01/02/2024' in row 3.*dates='day-first'"):
        read(text)
    assert read(text, dates="day-first").x[1] == pd.Timestamp("2024-02-01")
    assert read(text, dates="month-first").x[1] == pd.Timestamp("2024-01-02")


def test_levels_can_be_put_in_order(read):
    order = ["never", "rarely", "often"]
    worry = read(column("often", "never"), types={"x": order}).x
    assert worry.cat.ordered and list(worry.cat.categories) == order
    assert list(read(column(10, 9), types={"x": "ordinal"}).x.cat.categories) == ["9", "10"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("a,b\n", {}, "no rows"),
        ("a,b,a\n1,2,3\n", {}, "more than one column named 'a'"),
        ("5.1,3.5,0.2\n4.9,3.0,0.1\n", {}, "no column names"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", {}, "Row 4 .* 3 fields"),
        ('a,b\n1,x\n2,"y\n3,z\n', {}, "Row 3 .* never closed"),
        (CLEAN.encode("cp1252"), {}, "encoding='cp1252'"),
        (column(*["a"] * 9000, "é").encode("cp1252"), {}, "encoding='cp1252'"),
        (column(1, 2, "Inf"), {}, "'Inf' in row 4"),
        (column("31/01/2024", "30/01/2024", "01/31/2024"), {}, "row 4.*read day-first"),
        (column("2024-02-28", "2024-02-30"), {}, "row 3, which is not a date"),
        (column("low", "high"), {"types": {"x": "ordinal"}}, "order is not known"),
        (column("low", "mid"), {"types": {"x": ["low", "high"]}}, "'mid' in row 3"),
        (CLEAN, {"types": {"agee": "number"}}, "Did you mean 'age'"),
        (CLEAN, {"types": {"age": "numbr"}}, "Did you mean 'number'"),
        (",".join(f"c{j}" for j in range(50_001)), {}, "limit is 50,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_faulty_file_is_refused_with_the_cause(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


@pytest.mark.parametrize("suffix", ["xlsx", "sav", "dta", "sas7bdat", "parquet"])
def test_a_file_that_is_not_of_its_format_is_refused(read, suffix):
    with pytest.raises(ValueError, match="cannot be read as"):
        read(CLEAN, f"data.{suffix}")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding_is_used(read, encoding):
    assert_frame_equal(read(CLEAN.encode(encoding), encoding=encoding), TABLE)


def test_a_workbook_is_read_past_its_cover_title_and_margins(tmp_path):
    book = Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("visits")
    rows = TABLE.astype(object).where(TABLE.notna(), None).to_numpy().tolist()
    rows[1][:2] = ["47", "NA"]
    for row in [["Visits"], [], list(TABLE), *rows[:2], [], *rows[2:]]:
        sheet.append([None, *row])
    book.save(tmp_path / "book.XLSX")
    assert_frame_equal(read_data(tmp_path / "book.XLSX"), TABLE)
    with pytest.raises(ValueError, match="Did you mean 'visits'"):
        read_data(tmp_path / "book.XLSX", sheet="visit")
    sheet["C7"] = "high"
    book.save(tmp_path / "book.XLSX")
    with pytest.raises(ValueError, match="'high' in row 7"):
        read_data(tmp_path / "book.XLSX", sheet=2)


def test_parquet_keeps_its_types(tmp_path):
    table = TABLE.assign(
        grade=pd.Categorical(["low", "high", None, "low"], ["low", "high"], ordered=True),
        code=["1", "2", "1", "2"],
    )
    table.to_parquet(tmp_path / "data.parquet")
    assert_frame_equal(read_data(tmp_path / "data.parquet"), table)


def test_spss_labels_scales_and_missing_codes_are_honoured(tmp_path, monkeypatch):
    monkeypatch.setattr(labelled, "BATCH_CELLS", 8)
    codes = {
        "age": [40, 99, 61, 35],
        "trust": [1, 4, 7, 5],
        "worry": [3, 1, 9, 2],
        "sex": [2, 1] * 2,
    }
    pyreadstat.write_sav(
        pd.DataFrame(codes, dtype=float),
        tmp_path / "study.sav",
        variable_value_labels={
            "age": {99: "refused"},
            "trust": {1: "not at all", 7: "fully"},
            "worry": {1: "never", 2: "sometimes", 3: "often", 9: "no answer"},
            "sex": {1: "male", 2: "female"},
        },
        missing_ranges={"age": [99], "worry": [9]},
        variable_measure={"worry": "ordinal", "trust": "ordinal", "sex": "nominal"},
    )
    expected = {
        "age": [40, np.nan, 61, 35],
        "trust": [1, 4, 7, 5],
        "worry": pd.Categorical.from_codes([2, 0, -1, 1], ["never", "sometimes", "often"], True),
        "sex": pd.Categorical(["female", "male"] * 2, ["male", "female"]),
    }
    assert_frame_equal(read_data(tmp_path / "study.sav"), pd.DataFrame(expected))


def test_stata_labels_dates_and_lettered_missing_values_are_honoured(tmp_path):
    day = datetime.date(2024, 1, 31)
    pyreadstat.write_dta(
        pd.DataFrame({"arm": [1, 2, "a"], "seen": [day] * 3}),
        tmp_path / "study.dta",
        variable_value_labels={"arm": {1: "placebo", 2: "drug", "a": "withdrew"}},
        missing_user_values={"arm": ["a"]},
    )
    table = read_data(tmp_path / "study.dta", types={"arm": "ordinal"})
    assert table.arm.cat.codes.tolist() == [0, 1, -1]
    assert list(table.arm.cat.categories) == ["placebo", "drug"]
    assert table.seen[0] == pd.Timestamp(day)


def test_a_sas_transport_file_is_read(tmp_path):
    table = TABLE[["age", "bmi"]].assign(site=["a", "b", "a", np.nan])
    pyreadstat.write_xport(table, tmp_path / "study.xpt")
    assert_frame_equal(read_data(tmp_path / "study.xpt"), table)


def test_batches_of_any_size_give_one_table(read, monkeypatch):
    text = "x,y\n" + "".join(f'{j % 7},"a\nb"\n' + ",\n" * (j % 3) for j in range(2000))
    whole = read(text)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 1)
    assert len(whole) == 2000
    assert_frame_equal(read(text), whole)


@quickly(40)
@given(
    rows=st.lists(
        st.tuples(
            st.floats(allow_nan=False, allow_infinity=False),
            st.text("ab,;|\"'é", max_size=5).map("w{}".format),
        ),
        min_size=1,
        max_size=8,
    ),
    style=st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
)
def test_what_pandas_writes_is_read_back_exactly(tmp_path_factory, rows, style):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    table = pd.DataFrame(rows, columns=["x", "word"])
    table.to_csv(path, index=False, sep=style[0], decimal=style[1])
    with warnings.catch_warnings(action="ignore"):
        found = read_data(path)
    assert_frame_equal(found, table, check_dtype=False, check_exact=True)
