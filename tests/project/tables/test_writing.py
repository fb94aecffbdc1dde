import csv
import random

import openpyxl
import pandas as pd
import pytest

from fewlabel.project.tables import (
    escape_formula,
    read_table,
    unescape_formula,
    unescape_table,
    write_csv,
    write_workbook,
)

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "'=1", "-1\n+A1", "-1\0+A1"]
HARMLESS = ["-1.5", "-1,5", "+7", "-1e-3", "-5%", "-$3", "-", "'quoted'", "a=b", "007", "1.50"]
AWKWARD = ["<script>", "<r>x</r>", "{=1}", "http://a.example", "a\r\nb", "_x000D_", " a ", '"', "é"]


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


@pytest.mark.parametrize("text", FORMULAS + HARMLESS + AWKWARD)
def test_csv_disarms_formulas_and_nothing_else(text, tmp_path):
    write_csv(tmp_path / "a.csv", pd.DataFrame({text: ["-1", text], "n": [-2.5, None]}))
    safe = f"'{text}" if text in FORMULAS else text
    assert rows_of(tmp_path / "a.csv") == [[safe, "n"], ["-1", "-2.5"], [safe, ""]]


def test_random_text_comes_back_unchanged(tmp_path):
    rng = random.Random(0)
    texts = ["".join(rng.choices("'=-+@1.a ,;\"\t\r\n\\", k=rng.randrange(6))) for _ in range(3000)]
    assert [unescape_formula(escape_formula(text)) for text in texts] == texts
    frame = pd.DataFrame({"id": list(map(str, range(3000))), "=text": texts}, dtype=object)
    write_csv(tmp_path / "a.csv", frame, bom=True)
    assert unescape_table(read_table(tmp_path / "a.csv")).cells.equals(frame)


def test_chunks_make_one_file_or_none(tmp_path):
    path, chunk = tmp_path / "a.csv", pd.DataFrame({"a": ["x", ""]})
    assert write_csv(path, iter([chunk, chunk[:0], chunk])) == 4
    with pytest.raises(ValueError, match="Every chunk"):
        write_csv(path, [chunk, chunk.rename(columns={"a": "b"})])
    assert rows_of(path) == [["a"], ["x"], [""], ["x"], [""]]


def test_a_workbook_keeps_exact_text(tmp_path):
    texts = FORMULAS + HARMLESS + AWKWARD + ["12345678901234567890"]
    frame = pd.DataFrame({"=text": texts, "n": "-1.5"}, dtype=object)
    write_workbook(tmp_path / "a.xlsx", frame)
    assert unescape_table(read_table(tmp_path / "a.xlsx")).cells.equals(frame)
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None), ("n", None)}
    assert sheet["B2"].value == -1.5


def test_the_drop_down_holds_many_classes_and_allows_new_ones(tmp_path):
    classes = [f"=class, number {n}" for n in range(150)]
    frame = pd.DataFrame({"id": ["a", "b"], "kind": ""})
    write_workbook(tmp_path / "a.xlsx", frame, answer_column="kind", classes=classes)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    (rule,) = book.active.data_validations.dataValidation
    assert (str(rule.sqref), rule.errorStyle) == ("B2:B3", "warning")
    sheet, cells = rule.formula1.split("!")
    assert [cell.value for (cell,) in book[sheet][cells]] == classes
    assert book.active.column_dimensions["B"].number_format == "@"
    assert read_table(tmp_path / "a.xlsx").columns == ["id", "kind"]


def test_a_cell_too_long_for_a_workbook_is_not_cut(tmp_path):
    with pytest.raises(ValueError, match="40,000 characters"):
        write_workbook(tmp_path / "a.xlsx", pd.DataFrame({"a": ["x" * 40_000]}))
    assert not list(tmp_path.iterdir())
