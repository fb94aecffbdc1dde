import pytest

from fewlabel.project.tables import read_label_column, table_from_data


def labels(cells, **options):
    return read_label_column(table_from_data({"y": cells}), "y", **options)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["NA", "None", "007", "7", "", "?"], ["NA", "None", "007", "7", None, None]),
        ([1.0, None, 2.0], ["1", None, "2"]),
        (["1", "1.0", "2,0", "-1.0"], ["1", "1", "2", None]),
        (["1.0", "1.1", "1.10"], ["1.0", "1.1", "1.10"]),
        ([" a b\xa0", "a  b", "a b", "cafe\u0301", "café"], ["a b"] * 3 + ["café"] * 2),
        (["ham", "ham", "ham.", "\uff48am"], ["ham"] * 4),
        (["Spam", "spam", "spam", "No", "no", "No"], ["spam"] * 3 + ["No"] * 3),
        (["-1", "1"], ["-1", "1"]),
        (["", ""], [None, None]),
    ],
)
def test_spellings(cells, values):
    assert labels(cells).values.tolist() == values


def test_a_merge_is_reported_and_can_be_declined():
    assert "'spam', 'Spam' were merged into 'spam'" in labels(["Spam", "spam", "spam"]).notes[0]
    assert labels(["Spam", "spam"], case="keep").classes == ["Spam", "spam"]


@pytest.mark.parametrize("cells", [["A", "a"], ["AA", "Aa"], ["AAA", "Aaa"], ["AABB", "AaBb"]])
def test_short_codes_need_the_case_option(cells):
    with pytest.raises(ValueError, match=r"--case merge .* --case keep"):
        labels(cells)
    assert labels(cells, case="merge").classes == cells[:1]
    assert labels(cells, case="keep").classes == cells


@pytest.mark.parametrize(
    ("cells", "classes"), [(["-1", "a", "b", ""], ["-1", "a", "b"]), (["-1", "0", "1"], ["0", "1"])]
)
def test_a_doubtful_minus_one_names_the_flag(cells, classes):
    column = labels(cells)
    assert column.classes == classes
    assert "--unlabeled=-1" in column.doubts[0] and "--unlabeled=none" in column.doubts[0]
    assert labels(cells, unlabeled=column.marker).classes == classes
    for unlabeled in ("-1", -1, "none"):
        settled = labels(cells, unlabeled=unlabeled)
        assert (("-1" in settled.classes), settled.doubts) == (unlabeled == "none", ())


def test_any_word_can_mark_the_gaps():
    assert labels(["none", "None", "a"], unlabeled="none").classes == ["a"]


def test_known_classes_win_over_a_spreadsheets_spelling():
    known = ["007", "true", "1.50", "A", "a"]
    cells = ["7", "TRUE", "TRUE", "1,5", "a", "new"]
    assert labels(cells, known=known).values.tolist() == ["007", "true", "true", "1.50", "a", "new"]
    assert labels(["7", "007"], known=["007", "7"]).values.tolist() == ["7", "007"]


@pytest.mark.parametrize("count", [1_001, 20_000])
def test_too_many_classes(count):
    with pytest.raises(ValueError, match="limit is 1,000 classes"):
        labels([f"c{n}" for n in range(count)])
