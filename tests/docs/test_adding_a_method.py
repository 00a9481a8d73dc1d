"""The steps of docs/adding-a-method.md, taken on a copy of the checkout."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.docs.manual import blocks

IMPORT = "from headwater.methods.partial_least_squares import PartialLeastSquares"


@pytest.mark.long
def test_the_example_passes_the_suite_with_one_module_and_one_name(tmp_path):
    for folder in ("headwater", "app", "workers", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    shutil.copy(ROOT / "examples/partial_least_squares.py", tmp_path / "headwater/methods")
    registry, union = tmp_path / "headwater/methods/registry.py", "_Regressions = ("
    registry.write_text(
        registry.read_text().replace(union, f"{IMPORT}\n{union}PartialLeastSquares |")
    )

    (command,) = (each.code for each in blocks("docs/adding-a-method.md") if each.language == "sh")
    done = subprocess.run(
        [sys.executable, "-m", *shlex.split(command)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) >= 9
