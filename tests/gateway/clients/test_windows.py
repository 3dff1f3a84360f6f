"""The file trail of cmd, PowerShell and Git Bash."""

import pytest

from tests.gateway.clients.messages import calling, read, system, touches, user

COMMANDS = [
    (r"rm src\old\util.py", "deleted src/old/util.py"),
    (r"del /f /q a.txt lib\b.txt 2>nul", "deleted a.txt, deleted lib/b.txt"),
    (r"if exist a.txt del a.txt >NUL 2>&1", "deleted a.txt"),
    (r"cd /d src && type a.py & echo x>>..\b.txt", "read src/a.py, edited b.txt"),
    (r"copy /Y a.py lib\b.py && ren lib\b.py c.py", "written lib/b.py, deleted lib/b.py, written lib/c.py"),
    ("move src\\a.py lib\\", "deleted src/a.py, written lib/a.py"),
    (r"del %TEMP%\a.txt *.pyc; type python", ""),
    (r'Remove-Item -Recurse -Force "my dir\a.py", .\b.py -ErrorAction Ignore', "deleted my dir/a.py, deleted b.py"),
    (r"rm a.py -ErrorAction SilentlyContinue 2>$null", "deleted a.py"),
    (r"if (Test-Path a.py) { remove-item -LiteralPath a.py }", "deleted a.py"),
    (r"Remove-Item a.py -WhatIf; Remove-Item Env:DEBUG; Remove-Item $env:TEMP\a", ""),
    (r"(Get-Content a.py -Raw) -replace 'x', 'y' | Set-Content a.py -Encoding utf8", "read a.py, written a.py"),
    (r"Set-Content a.txt 'one, two'; Add-Content -Value x -Path b.txt", "written a.txt, edited b.txt"),
    ("@'\nit's\nrm b > c\n'@ | Out-File -FilePath a.txt -Append", "edited a.txt"),
    (r"New-Item -ItemType Directory lib; New-Item -Path lib -Name a.py -ItemType File", "created lib/a.py"),
    ("Move-Item -Destination b.py `\n  -Path a.py", "deleted a.py, written b.py"),
    (r"Set-Location src; Rename-Item old\a.py -NewName b.py", "deleted src/old/a.py, written src/old/b.py"),
    (r'powershell.exe -NoProfile -Command "Get-Content src\a.py -Tail 5"', "read src/a.py"),
    (r'cmd /c del "my dir\a.py"', "deleted my dir/a.py"),
    (r"make *> out.log", "written out.log"),
    (r'echo "say \"a > b\"!" > c.txt; cat d.txt | head -n 5', "written c.txt, read d.txt"),
]


def trail(command: object, folder: str = "") -> str:
    return ", ".join(
        touches(read({}, system(f"Working directory: {folder}"), user("Go."), calling("bash", command=command)))
    )


@pytest.mark.parametrize(("command", "expected"), COMMANDS)
def test_a_command_is_read_by_its_shape_where_no_folder_is_announced(command, expected):
    assert trail(command) == expected


@pytest.mark.parametrize(("command", "expected"), COMMANDS)
def test_a_command_is_read_alike_in_a_windows_folder(command, expected):
    assert trail(command, "C:\\app").replace("C:\\app\\", "").replace("\\", "/") == expected


def test_one_file_has_one_name_however_it_is_spelt():
    command = r"cat src\a.py c:/app/src/a.py /c/app/src/a.py; cd D:\x; cat C:\app\src\a.py"
    assert trail(command, "C:\\app") == "read C:\\app\\src\\a.py"


def test_a_share_a_quoted_folder_and_a_list_of_arguments():
    assert trail(r'copy \\host\share\a.py "D:\my lib\"', "C:\\app") == "written D:\\my lib\\a.py"
    assert trail(r'del "\\host\share\a.py"', "C:\\app") == "deleted \\\\host\\share\\a.py"
    assert trail(["pwsh.exe", "-Command", r"Remove-Item 'it is\a.py'"], "C:\\app") == "deleted C:\\app\\it is\\a.py"


def test_a_posix_shell_still_escapes_with_a_backslash():
    assert trail(r"\rm my\ notes \(1\).txt", "/app") == "deleted /app/my notes, deleted /app/(1).txt"
