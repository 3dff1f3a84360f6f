"""python -m bench.startup: the time that `baton --help` takes, over that of importing the server."""

import subprocess
import sys
import time
from statistics import median

COMMANDS = {"baton --help": ["-m", "gateway", "--help"], "import gateway.app": ["-c", "import gateway.app"]}


def main() -> None:
    times = {name: [] for name in COMMANDS}
    for _ in range(9):
        for name, arguments in COMMANDS.items():
            started = time.perf_counter()
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
            times[name].append(time.perf_counter() - started)
    for name, values in times.items():
        print(f"{name}: {1000 * median(values):.0f} ms")
    helping, importing = map(median, times.values())
    print(f"ratio: {helping / importing:.2f}")


if __name__ == "__main__":
    main()
