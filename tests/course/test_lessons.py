"""Each lesson runs cell by cell, as in a notebook: as it is shipped, then with its solution."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

COURSE = Path(__file__).parents[2] / "course"


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    """A copy of the lessons' helpers, so that what they write stays out of the course."""
    folder = tmp_path_factory.mktemp("course")
    shutil.copy(COURSE / "classroom.py", folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield folder
    sys.modules.pop("classroom", None)


@pytest.mark.parametrize("lesson", sorted(path.name for path in COURSE.glob("[0-9]_*.py")))
def test_only_the_solution_passes_the_check(classroom, capsys, lesson):
    *cells, exercise, check = re.split(r"(?m)^(?=# %%)", (COURSE / lesson).read_text("utf-8"))
    assert exercise.startswith('# %% tags=["exercise"]')
    names = {"__name__": "__main__"}
    for cell in (*cells, exercise, check):
        exec(cell, names)
    assert capsys.readouterr().out.splitlines()[-1].startswith("Not solved yet.")
    for cell in ((COURSE / "solutions" / lesson).read_text("utf-8"), check):
        exec(cell, names)
    assert capsys.readouterr().out.endswith("Exercise solved.\n")


def test_a_lesson_prints_under_a_legacy_code_page(classroom):
    script = "import classroom; print('\\N{RIGHTWARDS ARROW}')"
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    environment["PYTHONPATH"] = str(COURSE.parent)
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=classroom, env=environment
    )
    assert printed.decode() == "→\n"
