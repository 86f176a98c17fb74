"""The review of a library of 20,000 photos: the run's cost, and how quickly its page answers in Chromium."""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.recording import hardware, publish, run_application, table

N_PHOTOS, N_TAGGED, N_TAGS, WIDTH = 20_000, 4000, 300, 384


def write_library(folder: Path) -> None:
    """The photos' vectors are given, and made from their three tags, since describing them is measured elsewhere."""
    random, names = np.random.default_rng(0), [f"{number:05}.jpg" for number in range(N_PHOTOS)]
    for name in names:
        Image.new("RGB", (360, 270), tuple(random.integers(256, size=3).tolist())).save(folder / name)
    tags = random.integers(N_TAGS, size=(N_PHOTOS, 3))
    vectors = random.normal(size=(N_TAGS, WIDTH))[tags].sum(axis=1) + 2.5 * random.normal(size=(N_PHOTOS, WIDTH))
    np.savez(folder / "vectors.npz", ids=names, vectors=vectors.astype(np.float32))
    written = [";".join(f"tag{tag}" for tag in own) for own in tags[:N_TAGGED]]
    pd.DataFrame({"image": names[:N_TAGGED], "tags": written}).to_csv(folder / "tags.csv", index=False)


def time_page(index: Path) -> list[list[str]]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        actions: dict[str, Callable[[], object]] = {
            "Open the page": lambda: page.goto(index.as_uri()),
            "Move the slider": lambda: page.locator("#threshold").fill("0.3"),
            "Accept one tag": lambda: page.locator(".accept").first.click(),
            "Show the most alike": lambda: page.locator(".face").first.click(),
            "Close that": lambda: page.keyboard.press("Escape"),
            "Accept on all pages": lambda: page.locator("#accept-everywhere").click(),
            "Reject one after that": lambda: page.locator(".reject").first.click(),
            "Reload": page.reload,
        }
        rows = []
        for name, act in actions.items():
            started = time.perf_counter()
            act()
            page.evaluate("new Promise(requestAnimationFrame)")
            rows.append([name, f"{time.perf_counter() - started:.2f}"])
        if page.locator("#save").is_disabled():
            raise RuntimeError("The decisions did not survive the reload.")
        return rows


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (photos := scratch / "photos").mkdir()
        write_library(photos)
        flags = ("--data", photos, "--embeddings", photos / "vectors.npz", "--cache-dir", scratch / "cache")
        cost, _ = run_application("photo_tagging", scratch, *flags, "--method", "RCA")
        index = scratch / "out" / "review" / "index.html"
        rows = time_page(index)
        size = index.stat().st_size / 1e6
    run = f"The run takes {cost.seconds:.0f} s and {cost.megabytes:,.0f} MB, and the page has {size:.1f} MB."
    publish("review page", f"{table(('Action', 'Seconds'), rows)}\n\n{run} {hardware()}")


if __name__ == "__main__":
    main()
