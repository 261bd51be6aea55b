import pathlib
import tempfile

import pytest
from support.environment import ROOT, run
from support.symbols import tool
from support.terminal import Pane


@pytest.fixture(scope="session")
def busy(tmp_path_factory):
    program = tmp_path_factory.mktemp("busy") / "busy"
    source = ROOT / "tests" / "terminal" / "busy.c"
    run(tool("gcc"), "-O1", "-g", "-fno-omit-frame-pointer", "-pthread", source, "-o", program)
    return program


@pytest.fixture
def pane():
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        opened = Pane(pathlib.Path(folder))
        yield opened
        opened.close()
