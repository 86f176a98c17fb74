"""Pin the samples' figures again, from the --out folder of `luigi --module pipelines.suite --features classic`."""

import argparse
from pathlib import Path

from tests import pinned
from tests.photos import read_metrics


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.pinned", description=__doc__)
    parser.add_argument("folder", type=Path, help="it holds <application>/metrics.json for those to pin")
    folder = parser.parse_args().folder
    runs = [read_metrics(path.parent) for path in sorted(folder.glob("*/metrics.json"))]
    if not runs:
        parser.error(f"{folder} holds no <application>/metrics.json.")
    for metrics in runs:
        if "backbone" in metrics["features"] or metrics["seed"] != 0:
            parser.error(f"{metrics['application']} must be run with --features classic and the default seed.")
    for metrics in runs:
        pinned.write(metrics)
        print(f"Pinned {metrics['application']}.")


if __name__ == "__main__":
    main()
