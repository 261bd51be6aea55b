import platform

import pytest
from stacks.helpers import compile_program
from stacks.stepping import step_x86_64
from support.environment import require


@pytest.fixture(scope="session")
def x86_64_host():
    require(platform.machine() == "x86_64", "an x86-64 machine")


@pytest.fixture(scope="session")
def deep(x86_64_host, tmp_path_factory):
    """A run of deep.c, with frame pointers, whose first step has the whole stack."""
    folder = tmp_path_factory.mktemp("deep")
    program = compile_program(folder, "deep.c", "gcc", "-O0", "-Wl,--build-id")
    return step_x86_64(program, stack_bytes=60000)
