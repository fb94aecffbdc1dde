import json

import numpy as np
import pandas as pd
import pytest

from fewlabel.features import TableEncoder
from fewlabel.project.tables import describe_types, read_chunks, read_features, table_from_data

NAN = np.nan


def typed(cells, types=None):
    return read_features(table_from_data({"x": cells}), types)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", " 2.5 ", "", "?", "N/A", "-", "#DIV/0!"], [1, 2.5, NAN, NAN, NAN, NAN, NAN]),
        (["1,5", "1,234", "-0,5e2"], [1.5, 1.234, -50]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1\xa0234,5", "1'234"], [1234.5, 1234]),
        (["12%", "7,5 %"], [0.12, 0.075]),
        (
            ["$3", "-$4", "5 €", "(6.50)", "7-", "\u22128", "\uff0d\uff19"],
            [3, -4, 5, -6.5, -7, -8, -9],
        ),
        (["Yes", "no", "TRUE", "?"], [1, 0, 1, NAN]),
        (["1", "inf", "1e999"], [1, NAN, NAN]),
    ],
)
def test_numbers(cells, values):
    np.testing.assert_array_equal(typed(cells).X["x"], np.array(values, float), strict=True)


@pytest.mark.parametrize(
    "cells",
    [
        ["1_2", "3_4"],
        ["10-14", "5-9"],
        ["1.2.10", "1.3.11"],
        ["F", "N"],
        ["1", "2", "4+"],
        ["None"],
    ],
)
def test_what_only_resembles_a_number_or_date_stays_text(cells):
    assert typed(cells).X["x"].tolist() == cells


@pytest.mark.parametrize(
    "cell",
    [
        "2024-02-13 15:04",
        "2024-02-13T16:04:00+01:00",
        "13/02/2024 15:04",
        "2/13/24 3:04 PM",
        "13.2.2024 15:04:00",
        "13-Feb-24 15:04",
        "Tuesday, February 13th, 2024 at 3:04pm",
    ],
)
def test_dates(cell):
    assert typed([cell, "?"]).X["x"].tolist() == [pd.Timestamp("2024-02-13 15:04"), pd.NaT]


def test_a_date_that_lost_its_format_in_a_spreadsheet_is_still_a_date():
    types = typed(["2024-01-01"]).types
    assert typed(["45335.5"], types).X["x"][0] == pd.Timestamp("2024-02-13 12:00")


@pytest.mark.parametrize(
    ("cell", "options", "value"),
    [
        ("1.234", {"decimal": "comma"}, 1234),
        ("1.234", {"decimal": "point"}, 1.234),
        ("1,234", {"decimal": "comma"}, 1.234),
        ("1,234", {"decimal": "point"}, 1234),
        ("01/02/2024", {"date_order": "dmy"}, pd.Timestamp("2024-02-01")),
        ("01/02/2024", {"date_order": "mdy"}, pd.Timestamp("2024-01-02")),
    ],
)
def test_two_readings_need_an_option(cell, options, value, read):
    content, flag = f"name;x\na;\nb;{cell}\n", next(iter(options)).replace("_", "-")
    with pytest.raises(ValueError, match=f"Row 3 of data.csv has '{cell}' .* --{flag}"):
        read_features(read(content))
    assert read_features(read(content, **options)).X["x"][1] == value


def test_other_columns_settle_two_readings(read):
    X = read_features(read("a;b;c;d\n1.234;2,5;01/02/2024;31/01/2024\n")).X
    assert (X["a"][0], X["c"][0]) == (1234, pd.Timestamp("2024-02-01"))
    assert read_features(read("a,b\n1.234,2\n")).X["a"][0] == 1.234


def test_categories_have_one_spelling_and_codes_keep_their_case():
    first = typed(["male", "Male ", "male", "A", "a"])
    assert first.X["x"].tolist() == ["male", "male", "male", "A", "a"]
    assert typed(["MALE", "MALE", "a"], first.types).X["x"].tolist() == ["male", "male", "a"]


def test_codes_keep_their_zeros_even_after_a_spreadsheet():
    first = typed(["007", "120", ""])
    assert first.X["x"].tolist() == typed(["7", "120", ""], first.types).X["x"].tolist()
    assert first.X["x"].tolist() == ["007", "120", None]


def test_a_stray_cell_is_a_gap_with_a_note():
    features = typed([*map(str, range(30)), "about 7"])
    np.testing.assert_array_equal(features.X["x"], [*range(30), NAN])
    assert "Row 31 of the data has 'about 7'" in features.notes[0]


def test_stored_types_apply_to_a_file_in_another_dialect(read):
    first = read_features(
        read("Unit price,code,sold,kind\n1.5,A1,no,x\n2,7,yes,y\n"), exclude=["kind"]
    )
    types = json.loads(json.dumps(first.types))
    X = read_features(read("SOLD;other;Code;unit_price\n1;q;7;1.234,5\n"), types).X
    assert X.to_dict("list") == {"Unit price": [1234.5], "code": ["7"], "sold": [1]}
    assert X.dtypes.tolist() == first.X.dtypes.tolist()
    assert list(describe_types(types).values()) == ["numbers", "categories or text", "yes or no"]
    assert TableEncoder().fit(first.X).transform(X).shape[0] == 1
    with pytest.raises(ValueError, match="no column 'code'"):
        read_features(read("sold,unit price\n1,2\n"), types)
    with pytest.raises(ValueError, match=r"'cheap' .* should hold numbers"):
        read_features(read("sold,unit price,code\n1,cheap,2\n"), types)


def test_the_first_files_habit_holds_only_in_its_own_dialect(read):
    types = read_features(read('a,b\n"1,234.5",x\n')).types
    assert read_features(read('a,b\n"1,234",x\n'), types).X["a"][0] == 1234
    with pytest.raises(ValueError, match="--decimal"):
        read_features(read("a;b\n1,234;x\n"), types)


def test_chunks_of_one_file_are_never_read_in_two_ways(read, saved):
    types = read_features(read("day,n\n31/01/2024,1\n")).types
    unclear, month_first = "01/02/2024,1\n" * 200, "01/31/2024,1\n"
    chunks = read_chunks(saved("day,n\n" + month_first + unclear), chunk_cells=20)
    assert {day.month for c in chunks for day in read_features(c, types).X["day"]} == {1}
    with pytest.raises(ValueError, match="--date-order"):
        for chunk in read_chunks(saved("day,n\n" + unclear + month_first), chunk_cells=20):
            read_features(chunk, types)


def test_lists_of_numbers_become_columns():
    features = typed([[1, 2.5], None, np.array([3, 4])])
    np.testing.assert_array_equal(features.X[["x[0]", "x[1]"]], [[1, 2.5], [NAN, NAN], [3, 4]])
    assert typed([None], features.types).X.isna().to_numpy().tolist() == [[True, True]]
    with pytest.raises(ValueError, match="needs 2 numbers"):
        typed([[1, 2, 3]], features.types)


def test_a_saved_index_is_no_feature(read):
    assert list(read_features(read(",a\n0,5\n1,7\n")).X) == ["a"]


def test_arrays_must_keep_their_width():
    matrix = np.ones((2, 3))
    features = read_features(table_from_data(matrix))
    assert np.shares_memory(features.X, matrix)
    for other in (matrix.T, {"a": [1]}):
        with pytest.raises(ValueError, match="3 numbers per row"):
            read_features(table_from_data(other), features.types)
    with pytest.raises(ValueError, match="named columns"):
        read_features(table_from_data(matrix), typed(["1"]).types)


@pytest.mark.parametrize("name", ["date", "Order date", "orderDate", "created_at", "Lieferdatum"])
def test_day_counts_under_a_date_name_are_dates(name):
    features = read_features(table_from_data({name: ["45335", "", "45336,5"]}))
    clean = read_features(table_from_data({name: ["2024-02-13", "", "2024-02-14 12:00"]}))
    pd.testing.assert_frame_equal(features.X, clean.X)
    assert "spreadsheet's dates" in features.notes[0]


@pytest.mark.parametrize("name", ["salary", "paid to date", "paid_to_date", "candidate"])
def test_the_same_numbers_under_another_name_stay_numbers(name):
    assert read_features(table_from_data({name: ["45335", "45336"]})).X[name][0] == 45335


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize(("n_numbers", "kind"), [(8, "category"), (9, "number"), (40, "number")])
def test_numbers_among_words_are_used_as_they_are_read(n_numbers, kind, mark):
    cells = [f"{n}{mark}5" for n in range(n_numbers)] * 2 + ["pending"] * 100
    first = typed(cells)
    assert TableEncoder().fit(first.X).columns_[0].kind == kind
    assert first.types["columns"][0]["kind"] == {"category": "text"}.get(kind, kind)
    pd.testing.assert_frame_equal(typed(cells, first.types).X, first.X)


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("n_digits", [13, 17])
def test_long_columns_give_exactly_the_numbers_that_short_ones_do(n_digits, mark):
    rng = np.random.default_rng(0)
    wholes, places = rng.integers(-(10**n_digits), 10**n_digits, 12_000), rng.integers(1, 9, 12_000)
    cells = [f"{n // 10**k}.{n % 10**k:0{k}}" for n, k in zip(wholes, places, strict=True)]
    cells = ["", ".5", "7.", "-0", *cells, ""]
    found = typed([cell.replace(".", mark) for cell in cells]).X["x"]
    np.testing.assert_array_equal(found, [float(cell or "nan") for cell in cells])


@pytest.mark.parametrize("stray", ["1-2", "-", "1.2.3", "--4", "1\n2"])
def test_a_stray_cell_in_a_long_column_is_a_gap(stray):
    found = typed([*map(str, range(12_000)), stray]).X["x"]
    np.testing.assert_array_equal(found, [*range(12_000), NAN])
