"""Installed as a user would, outside the checkout, Baton has all that it needs and runs with no network."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.gateway import REPO, events

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

# A network namespace of its own has loopback and nothing else. Loopback starts down, and `ip` may be missing.
LOOPBACK_ONLY = """
import fcntl, os, socket, struct, sys
with socket.socket() as handle:
    fcntl.ioctl(handle, 0x8914, struct.pack("16sH22x", b"lo", 0x41))  # SIOCSIFFLAGS: up and running
os.execv(sys.argv[1], sys.argv[1:])
"""
OFFLINE = ["unshare", "--map-root-user", "--net", sys.executable, "-c", LOOPBACK_ONLY]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    run("uv", "build", "--out-dir", folder, cwd=REPO)  # by way of the source distribution, which is thus tried too
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{REPO.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_baton_runs_with_no_network(source, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*OFFLINE, sys.executable, "-c", ""]).returncode:
        pytest.skip("needs Linux's unprivileged namespaces to take the network away")
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    install = ["uv", "tool", "install", "--python", sys.executable, source(tmp_path / "dist")]
    run(*install, cwd=tmp_path, env=os.environ | places)

    home = tmp_path / "user"
    home.mkdir()
    bare = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.defpath, "LANG": "C.UTF-8"}

    def baton(*arguments):
        return run(*OFFLINE, tmp_path / "bin/baton", *arguments, cwd=home, env=bare)

    assert baton("demo").count("My prompt says") == 2
    (shop,) = home.glob("baton-demo-*/shop")
    assert [event["level"] for event in events(shop, "ritual")] == ["tools"] * 3
    assert events(shop, "failure") == []
    assert "whole cents" in baton("recall", "prices", "--project", shop)
    baton("check", "--project", shop)

    (installed,) = (tmp_path / "tools").glob("*/lib/*/site-packages")
    tracked = run("git", "ls-tree", "-r", "--name-only", "HEAD", "aams", "checkpoint", "gateway", cwd=REPO).split()
    assert [name for name in tracked if not (installed / name).exists()] == []
