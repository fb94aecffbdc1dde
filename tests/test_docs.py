"""Runs the manual's code and commands, and the example scripts."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
ENVIRONMENT = {**os.environ, "MPLBACKEND": "agg", "HF_HUB_OFFLINE": "1"}


def run(arguments, folder):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def as_python(language, code):
    if language == "python":
        return code
    commands = [shlex.split(line, comments=True) for line in code.replace("\\\n", "").splitlines()]
    calls = [[sys.executable, "-m", *words] for words in commands if words]
    return "".join(f"__import__('subprocess').run({call!r}, check=True)\n" for call in calls)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_page_runs_from_top_to_bottom(page, tmp_path):
    script = "\n".join(as_python(*block) for block in BLOCK.findall(page.read_text("utf-8")))
    run(["-W", "error::DeprecationWarning:__main__", "-c", script], tmp_path)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda p: p.name)
def test_an_example_draws_the_pictures_of_the_gallery(script, tmp_path):
    run([script, "--quick", "--out", tmp_path], tmp_path)
    drawn = {picture.name for picture in tmp_path.glob("*.png")}
    assert drawn
    assert drawn <= set(
        re.findall(r"gallery/(\w+\.png)", (ROOT / "docs/gallery.md").read_text("utf-8"))
    )
