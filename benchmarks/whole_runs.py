"""How long the commands that users wait for take, from an empty cache."""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

from benchmarks.recording import LUIGI, ROOT, hardware, measure, publish, table

CLASSIC_PHOTOS = ("photo_tagging", "--features", "classic")


def run(checkout: Path, module: str, *flags: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        places = ("--out", Path(folder, "out"), "--cache-dir", Path(folder, "cache"))
        return measure([LUIGI, "--module", f"pipelines.{module}", *places, *flags], checkout).seconds


def two_at_once(checkout: Path) -> float:
    with ThreadPoolExecutor(2) as pool:
        return max(pool.map(lambda _: run(checkout, *CLASSIC_PHOTOS), range(2)))


def predict_one_row(checkout: Path) -> float:
    """The median of five. The first run also compiles what the later timings need."""
    with tempfile.TemporaryDirectory() as folder:
        command = [LUIGI, "--module", "pipelines.ranking"]
        measure([*command, "--out", Path(folder, "out"), "--cache-dir", Path(folder, "cache")], checkout)
        row = pd.read_csv(ROOT / "data/samples/ranking/wdbc.csv").head(1)
        row.drop(columns="label").to_csv(Path(folder, "row.csv"), index=False)
        command += ["Predict", "--model", Path(folder, "out/model"), "--items", Path(folder, "row.csv")]
        return statistics.median(
            measure([*command, "--csv", Path(folder, f"{number}.csv")], checkout).seconds for number in range(5)
        )


COMMANDS: dict[str, Callable[[Path], float]] = {
    "`Predict`, for one row of a table": predict_one_row,
    "`ranking`": lambda checkout: run(checkout, "ranking"),
    "`photo_tagging --features classic`": lambda checkout: run(checkout, *CLASSIC_PHOTOS),
    "Two of those at once": two_at_once,
    "The suite": lambda checkout: run(checkout, "suite"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="a checkout of another commit, whose figures are printed too")
    beside, rows = parser.parse_args().beside, []
    for name, seconds_of in COMMANDS.items():
        rows.append([name, f"{seconds_of(ROOT):.1f}"])
        if beside:
            print(*rows[-1], "beside", f"{seconds_of(beside.absolute()):.1f}", sep=" | ", flush=True)
    publish("whole runs", f"{table(('Command', 'Seconds'), rows)}\n\n{hardware()}")


if __name__ == "__main__":
    main()
