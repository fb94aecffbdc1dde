"""The offline page in Chromium, from `fewlabel next` to `fewlabel add`."""

import csv
import random

import pytest
from playwright.sync_api import expect

from fewlabel.cli import main
from fewlabel.project.tables import escape_formula
from fewlabel.web.page import write_offline_page


@pytest.fixture
def batch(project, tmp_path):
    path = tmp_path / "batch.html"
    assert main(["next", str(project.folder), "-n", "5", "-o", str(path)]) == 0
    return path


def test_answers_outlive_a_reload_and_reach_the_project(visit, project, batch, tmp_path):
    reasons = project.state().waiting
    tab, requests = visit(batch.as_uri()), []
    tab.page.on("request", lambda request: requests.append(request.url))
    first, skipped, undone = tab.press("1", "ArrowRight", "1")
    tab.page.reload()
    expect(tab["#status"]).to_have_text("2 of 5 labelled")
    tab.press("ArrowLeft")
    assert tab.type('+=1+1, "é"\n') == undone
    fourth, fifth = tab.press("2", "4")
    expect(tab[".notice"]).to_contain_text("You labelled 4 rows and skipped 1")
    assert requests == [batch.as_uri()]

    project.add(tab.download(".notice .primary", tmp_path / "answers.csv"), fit=False)
    state = project.state()
    expected = {first: "apple", undone: '=1+1, "é"', fourth: "cherry", fifth: '=1+1, "é"'}
    assert {project.row_id(row): state.labels[row] for row in state.answered} == expected
    assert state.skipped == {project.position(skipped)}
    assert all(state.reasons[row] == reasons[row] for row in state.answered)
    tab[".notice .outlined"].click()
    assert tab.row == skipped


def test_only_random_rows_lack_hints(visit, project, batch):
    tab, reasons = visit(batch.as_uri()), project.state().waiting
    assert "audit" in reasons.values() and len(set(reasons.values())) > 1
    for _ in reasons:
        is_random = reasons[project.position(tab.row)] == "audit"
        assert tab[".offer, .similar li"].count() == (0 if is_random else 5)
        tab.press("ArrowRight")


def test_two_tabs_share_one_set_of_answers(visit, batch):
    left, right = visit(batch.as_uri()), visit(batch.as_uri())
    (row,) = left.press("1")
    expect(right["#status"]).to_have_text("1 of 5 labelled")
    assert right.press("2") != [row]
    expect(left["#status"]).to_have_text("2 of 5 labelled")


def test_a_browser_that_keeps_nothing_says_so(visit, batch, tmp_path):
    tab = visit(batch.as_uri(), before="Storage.prototype.setItem = () => { throw new Error() }")
    (row,) = tab.press("3")
    expect(tab["#trouble"]).to_contain_text("cannot keep your answers")
    assert f'"{row}","melon"' in tab.download("#trouble button", tmp_path / "a.csv").read_text()


def test_the_export_escapes_formulas_exactly_as_the_library_does(visit, batch, tmp_path):
    pieces = [*"-+=@'\t\n 1.,e%$€a٣", "USD", "kr."]
    rng = random.Random(0)
    texts = ["".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(3000)]
    tab = visit(batch.as_uri())
    module = tab["script[type=module]"].text_content()
    definitions = module[module.index("const CURRENCY") : module.index("const stem")]
    cells = tab.page.evaluate(f"texts => {{ {definitions}; return texts.map(csvCell) }}", texts)
    assert next(csv.reader([",".join(cells)])) == list(map(escape_formula, texts))


def test_only_an_earlier_page_is_overwritten_and_a_mistake_hands_out_nothing(project, tmp_path):
    path = tmp_path / "notes.html"
    path.write_text("<p>My notes")
    with pytest.raises(ValueError, match="is not a labelling page"):
        write_offline_page(project, path, 5)
    with pytest.raises(ValueError, match="needs 9 numbers per row"):
        write_offline_page(project, tmp_path / "batch.html", 5, image="3x3")
    assert path.read_text() == "<p>My notes" and not project.state().waiting
    first, second = (write_offline_page(project, tmp_path / "b.html", 5, new=True) for _ in "12")
    page = (tmp_path / "b.html").read_text("utf-8")
    assert [project.row_id(row) in page for row, _ in first + second] == [False] * 5 + [True] * 5
