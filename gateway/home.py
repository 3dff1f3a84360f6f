"""Where the things that belong to the user, not to a project, are kept."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    """`BATON_HOME`, else the platform's user folder. It may not exist yet."""
    chosen = os.environ.get("BATON_HOME")
    return Path(chosen).expanduser() if chosen else user_data_path("baton", appauthor=False)
