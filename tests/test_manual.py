"""Every code block of the README and the manual runs, page by page, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.DOTALL | re.MULTILINE)
NEEDS_MORE = "<!-- integration -->"


def pages():
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        if BLOCK.search(text):
            marks = [pytest.mark.integration] if NEEDS_MORE in text else []
            yield pytest.param(text, id=page.stem, marks=marks)


@pytest.mark.parametrize("text", list(pages()))
def test_the_page_runs(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {"__name__": "manual"}
    for language, code in BLOCK.findall(text):
        if language == "python":
            exec(compile(code, "<manual>", "exec"), namespace)
        else:
            run = subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
            assert run.returncode == 0, run.stderr
