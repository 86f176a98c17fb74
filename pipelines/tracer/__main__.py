import argparse
import json
import sys
from pathlib import Path

from pipelines.tracer import record


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m pipelines.tracer",
        description="Run a Python program, and append its calls and how it ended to a JSONL file. Exits as it did.",
    )
    parser.add_argument("--out", type=Path, default=Path("runs.jsonl"), help="default: runs.jsonl")
    parser.add_argument("--label", help="the bug, if it is known")
    parser.add_argument("--id", help="the run's name; default: a random one")
    parser.add_argument("--timeout", type=float, help="seconds after which the program is stopped as hung")
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="a module and its arguments")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a script and its arguments")
    given = parser.parse_args()
    script = given.script[1:] if given.script[:1] == ["--"] else given.script
    command = ["-m", *given.module, *given.script] if given.module else script
    if not command:
        parser.error("Name a script, or a module with -m.")
    if command[0] != "-m" and not Path(command[0]).is_file():
        parser.error(f"{command[0]} is not a file.")
    try:
        given.out.parent.mkdir(parents=True, exist_ok=True)
        with given.out.open("ab", buffering=0) as file:  # opened first, so that no run is made in vain
            run = record(command, label=given.label, name=given.id, timeout=given.timeout)
            file.write(json.dumps(run).encode() + b"\n")  # one write, so that runs side by side do not mix
    except OSError as error:
        parser.error(f"{given.out}: {error.strerror}.")
    return run["exit_status"] if run["exit_status"] >= 0 else 128 - run["exit_status"]


if __name__ == "__main__":
    sys.exit(main())
