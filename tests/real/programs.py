"""The real client programs: installed on first use, and run with an empty home and no way out of this machine.

`BATON_TEST_CLIENTS` names the folder to install into; the default is `.cache/clients`.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from tests.support.gateway import REPO, free_port
from tests.support.models import by_tools, filler
from tests.support.upstream import Json, Reply, Request, call

CACHE = Path(os.environ.get("BATON_TEST_CLIENTS") or REPO / ".cache" / "clients")
# Each package's own program lies in a package for the platform, which its install script would only link to.
_NPM = {
    "opencode": ("opencode-ai@1.19.5", "opencode-*/bin/opencode"),
    "opencode2": ("@opencode/cli@2.2.5", "@opencode/cli-*/bin/opencode"),
    "codex": ("@openai/codex@0.177.3", ".bin/codex"),
    "claude": ("@anthropic-ai/claude-code@2.1.358", "@anthropic-ai/claude-code-*/claude"),
    "qwen": ("@qwen-code/qwen-code@0.24.4", ".bin/qwen"),
}
_QUIET = {
    "npm_config_offline": "true",
    **{f"OPENCODE_DISABLE_{what}": "1" for what in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS")},
    **{f"OPENCODE_DISABLE_{what}": "1" for what in ("LSP_DOWNLOAD", "SHARE")},
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "AIDER_ANALYTICS": "false",
    "AIDER_CHECK_UPDATE": "false",
    "AIDER_SHOW_RELEASE_NOTES": "false",
}
_SETTINGS = {
    ".codex/config.toml": 'check_for_update_on_startup = false\nsandbox_mode = "danger-full-access"\n'
    "analytics.enabled = false\nfeedback.enabled = false\nfeatures.plugins = false\nfeatures.apps = false\n",
    ".qwen/settings.json": '{"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false}}',
    ".gitconfig": "[user]\nname = test\nemail = test@example.com\n",
}
DECISION = "We decided to store dates as ISO 8601."
TASK = f"Write the notes.\n{DECISION}\nThen stop."


def install(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}\n{done.stderr}"


def _program(name: str) -> Path:
    folder = CACHE / name
    if name == "aider":
        if not (folder / "bin" / "aider").exists():
            install("uv", "venv", "--clear", "--python", ">=3.10,<3.13", folder)
            install("uv", "pip", "install", "--python", folder / "bin" / "python", "aider-chat==0.86.2")
        return folder / "bin" / "aider"
    package, pattern = _NPM[name]
    if not any(folder.glob(f"node_modules/{pattern}")):
        install("npm", "install", "--prefix", folder, "--ignore-scripts", package)
    return min(folder.glob(f"node_modules/{pattern}"), key=lambda path: len(str(path)))


def _node(least: int) -> Path:
    """The folder of a Node.js that is new enough."""
    own = CACHE / "node" / "bin"
    if int(subprocess.check_output(["node", "--version"], text=True)[1:].split(".")[0]) >= least:
        return Path(shutil.which("node")).parent
    if not own.exists():
        assert shutil.which("micromamba"), f"Install Node.js {least} or newer, or micromamba to fetch it."
        install("micromamba", "create", "-y", "-p", own.parent, "-c", "conda-forge", f"nodejs={least}")
    return own


def _keep_off_the_usual_ports(home: Path) -> None:
    """OpenCode 2 looks for model servers on their usual ports, and its service has one too."""
    folder = home / ".config" / "opencode"
    folder.mkdir(parents=True, exist_ok=True)
    plugins = [f"-opencode.provider.{name}" for name in ("lmstudio", "ollama", "vllm")]
    (folder / "opencode.jsonc").write_text(json.dumps({"plugins": plugins}))
    (folder / "service.json").write_text(json.dumps({"port": free_port()}))


class Workstation:
    """A user with an empty home. `proxy` is a server of the test's own, which refuses whatever would go outside."""

    def __init__(self, home: Path, project: Path, proxy: str, *programs: str) -> None:
        self.project = project
        self.baton: Sequence[object] = [sys.executable, "-m", "gateway"]
        for name, text in _SETTINGS.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text, encoding="utf-8")
        if "opencode2" in programs:
            _keep_off_the_usual_ports(home)
        folders = [_program(name).parent for name in programs] + [_node(22 if "qwen" in programs else 18)]
        self.environment = {
            **_QUIET,
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), proxy.removesuffix("/v1")),
            "NO_PROXY": "127.0.0.1",
            "HOME": str(home),
            "PATH": os.pathsep.join([*map(str, folders), os.defpath]),
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(REPO),
            "BATON_HOME": os.environ["BATON_HOME"],
        }

    def run(self, *command: object, typed: str = "", **environment: str) -> str:
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.project,
            env=self.environment | environment,
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=400,
        )
        assert done.returncode == 0, done.stdout[-4000:]
        return done.stdout


def note(number: int, tokens: int) -> str:
    return f"Note {number}. {filler(tokens, number)}\n"


def writing(name: str, path: Path, text: str) -> Json:
    """The call with which a client's model creates a file."""
    if name == "codex":
        patch = f"*** Begin Patch\n*** Add File: {path.name}\n+{text}*** End Patch"
        return call("exec_command", cmd=f"apply_patch <<'EOF'\n{patch}\nEOF")
    if name == "opencode2":
        return call("write", path=str(path), content=text)
    if name == "opencode":
        return call("write", filePath=str(path), content=text)
    return call({"claude": "Write", "qwen": "write_file"}[name], file_path=str(path), content=text)


def working(calls: Sequence[Json]) -> Callable[[Request], Reply | str]:
    """A model that makes these calls, one a turn, and does its rituals."""
    left = list(calls)

    def answer(request: Request) -> Reply | str:
        if request.purpose or not request.tools:
            return by_tools(request)
        return Reply(calls=[left.pop(0)]) if left else "All done."

    return answer
