"""Crash the gateway, then look at what it left. The model is scripted. The exit status is 1 on any fault.

python -m bench.crashes kills     kill -9 at random moments in turns, rituals and curator runs
python -m bench.crashes faults    a failure at every file and database operation of a handoff
"""

import argparse
import logging
import os
import sys
import tempfile
import time

from bench.crashes.faults import run_faults
from bench.crashes.kills import run_kills


def _progress(tally: object) -> None:
    print(tally, file=sys.stderr)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["kills", "faults"])
    parser.add_argument("--count", type=int, help="default: 500 kills, or every operation")
    parser.add_argument(
        "--by-site", action="store_true", help="faults: one for each place in the code, which is quicker"
    )
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    logging.getLogger("baton").setLevel(logging.ERROR)  # each injected failure would be a warning
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as home:
        os.environ["BATON_HOME"] = home
        if options.what == "kills":
            tally = run_kills(options.count or 500, options.seed, _progress)
        else:
            tally = run_faults(options.count, options.seed, options.by_site, _progress)
    for fault in tally.faults:
        print(fault)
    for name, value in (vars(tally) | {"faults": len(tally.faults)}).items():
        print(f"{name:<11}{dict(value) if isinstance(value, dict) else value}")
    print(f"{'seconds':<11}{time.monotonic() - started:.0f}")
    return bool(tally.faults)


if __name__ == "__main__":
    sys.exit(main())
