import subprocess
import sys

import pytest

from tests.support.gateway import environment


@pytest.mark.parametrize("command", ["models", "doctor"])
def test_a_name_that_the_outputs_code_page_lacks_ends_no_command(project, upstream, command):
    upstream.name, upstream.tells_window = "模型-é", True
    line = [sys.executable, "-m", "gateway", command, "--upstream", upstream.url]
    done = subprocess.run(line, cwd=project, env=environment(PYTHONIOENCODING="cp1252"), capture_output=True)
    assert "??-é" in done.stdout.decode("cp1252")
    assert done.stderr == b""
