"""Runs the GoogleTest programs, one for each folder of src/ that has unit tests."""

import re

import pytest
from support.environment import BUILD, ROOT, require, run

FOLDERS = sorted({path.parent.name for path in (ROOT / "tests").glob("*/*_test.cpp")})


@pytest.mark.parametrize("folder", FOLDERS)
def test_unit_program(folder):
    result = run(BUILD / "tests" / f"{folder}_tests", "--gtest_brief=1", cwd=ROOT, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    require(not re.search(r"\[ +SKIPPED +\]", result.stdout), f"what these skipped tests name:\n{result.stdout}")
