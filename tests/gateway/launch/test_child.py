import shutil
from pathlib import Path

import pytest

from gateway.errors import SetupError
from gateway.launch.child import command_line

ARGUMENTS = ["run", 'say "a&b"\n100%']


def batch(folder: Path, text: str) -> str:
    (folder / "tool.CMD").write_text(f"@ECHO off\n{text}\n", newline="\r\n")
    return str(folder / "tool.CMD")


def test_npms_batch_file_is_left_out_so_that_arguments_stay_text(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name, path=None: None if path else "the-node")
    program = batch(tmp_path, r'"%dp0%\node_modules\tool\tool.exe"   %*')
    assert command_line(program, ARGUMENTS) == [str(tmp_path / "node_modules/tool/tool.exe"), *ARGUMENTS]
    script = batch(tmp_path, 'IF EXIST "%dp0%\\node.exe" SET x=1\n"%_prog%"  "%dp0%\\node_modules\\tool\\cli.js" %*')
    assert command_line(script, ARGUMENTS) == ["the-node", str(tmp_path / "node_modules/tool/cli.js"), *ARGUMENTS]


def test_another_batch_file_gets_only_arguments_that_cmd_leaves_alone(tmp_path):
    program = batch(tmp_path, "python agent.py %*")
    assert command_line(program, ["two words"]) == [program, "two words"]
    with pytest.raises(SetupError, match="batch file"):
        command_line(program, ARGUMENTS)
