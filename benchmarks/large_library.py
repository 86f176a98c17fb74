"""A large photo library through a run, the server and WriteTags: the time and the peak memory of each."""

import argparse
import io
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.live_review import serving
from benchmarks.recording import LUIGI, measure, publish, run_application, table

N_TAGGED, N_TAGS, WIDTH = 2000, 300, 768
N_CLIENTS, DECISIONS_A_CLIENT = 20, 25


def write_library(folder: Path, count: int) -> list[str]:
    """The photos' vectors are given, and made from their three tags, since describing them is measured elsewhere."""
    random, names = np.random.default_rng(0), [f"{number // 500}/{number:06}.jpg" for number in range(count)]
    tags, words = random.integers(N_TAGS, size=(count, 3)), random.standard_normal((N_TAGS, WIDTH), np.float32)
    vectors = sum(words[column] for column in tags.T) + 2.5 * random.standard_normal((count, WIDTH), np.float32)
    np.savez(folder / "vectors.npz", ids=names, vectors=vectors)
    written = [";".join(f"tag{tag}" for tag in own) for own in tags[:N_TAGGED]] + [""] * (count - N_TAGGED)
    Image.new("RGB", (16, 16)).save(picture := io.BytesIO(), "JPEG")
    for name in names:
        (folder / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "photos" / name).write_bytes(picture.getvalue() + name.encode())  # so that no two are copies
    pd.DataFrame({"image": names, "tags": written}).to_csv(folder / "photos/tags.csv", index=False)
    return names[N_TAGGED:]


def milliseconds(call: Callable[[int], object], count: int = 40, pause: float = 0) -> str:
    """Return the median and the longest of some calls."""
    times = []
    for turn in range(count):
        started = time.perf_counter()
        call(turn)
        times.append(1000 * (time.perf_counter() - started))
        time.sleep(pause)
    return f"{np.median(times):,.0f} / {max(times):,.0f}"


def time_server(client: httpx2.Client, names: list[str]) -> dict[str, str]:
    def decide(turn: int) -> None:
        client.post("decisions", json=[{"item": names[turn], "label": f"tag{turn % 50}", "decision": "accept"}])
        client.post("cards", json=names[-48:])

    def crowd(number: int) -> None:
        for name in names[1000 + number :: N_CLIENTS][:DECISIONS_A_CLIENT]:
            client.post("decisions", json=[{"item": name, "label": "crowd", "decision": "accept"}])
            client.get("suggestions", params={"item": name})
            client.get("search", params={"like": name})

    client.get("search", params={"like": names[0]})
    times = {
        "A search by example": milliseconds(lambda turn: client.get("search", params={"like": names[turn]})),
        "The list of suggestions": milliseconds(lambda _: client.post("items", json={"view": "suggestions"}), 5),
        "The items to label next": milliseconds(lambda _: client.get("next"), 5),
        "A decision, and new suggestions for 48 items": milliseconds(decide, 60, pause=0.3),
    }
    with ThreadPoolExecutor(N_CLIENTS) as pool:
        list(pool.map(crowd, range(N_CLIENTS)))
    n_kept = sum(row["label"] == "crowd" for row in client.get("decisions").json())
    return times | {
        f"Decisions kept, of {N_CLIENTS * DECISIONS_A_CLIENT} from {N_CLIENTS} clients at once": str(n_kept)
    }


def accept_a_tag_each(client: httpx2.Client, names: list[str]) -> None:
    decisions = [{"item": name, "label": f"tag{turn % 50}", "decision": "accept"} for turn, name in enumerate(names)]
    client.post("decisions", params={"bulk": True}, json=decisions)


def peak_megabytes(process: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024


def measure_library(folder: Path, count: int) -> dict[str, str]:
    names, peaks = write_library(folder, count), []
    places = ("--data", folder / "photos", "--cache-dir", folder / "cache")
    run, _ = run_application("photo_tagging", folder, *places, "--embeddings", folder / "vectors.npz")
    started = time.perf_counter()
    with serving(folder / "out", lambda process: peaks.append(peak_megabytes(process))) as client:
        client.post("items", json={"view": "suggestions"})
        starting, times = time.perf_counter() - started, time_server(client, names)
        accept_a_tag_each(client, names[-count // 2 :])
    writing = measure([LUIGI, "--module", "pipelines.photo_tagging", "WriteTags", *places, "--out", folder / "out"])
    return {
        "The run, in s / MB": f"{run.seconds:.0f} / {run.megabytes:,.0f}",
        "The server's start, in s / its peak MB": f"{starting:.0f} / {peaks[0]:,.0f}",
        **times,
        "`WriteTags` for half the photos, in s / MB": f"{writing.seconds:.0f} / {writing.megabytes:,.0f}",
    }


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    columns = {}
    for count in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as scratch:
            columns[f"{count:,} photos"] = measure_library(Path(scratch), count)
    rows = pd.DataFrame(columns).reset_index().to_numpy().tolist()
    publish("large library", table(("Step", *columns), rows), timed=True)


if __name__ == "__main__":
    main()
