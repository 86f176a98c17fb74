"""Small made-up data for each application, in which the labels can be learned, or are shuffled."""

import json

import numpy as np
import pandas as pd

import pipelines


def classified(count=90, width=8, seed=0, n_classes=3):
    """The class shows in two quiet columns among loud ones."""
    random, codes = np.random.default_rng(seed), np.arange(count) % n_classes
    X = 4 * random.normal(size=(count, width))
    angles = 2 * np.pi * codes / n_classes
    X[:, :2] = np.column_stack([np.cos(angles), np.sin(angles)]) + 0.15 * random.normal(size=(count, 2))
    table = pd.DataFrame(X.round(4), columns=[f"f{place}" for place in range(width)])
    return table.assign(label=[f"class {code}" for code in codes], id=[f"r{seed}-{row}" for row in range(count)])


def measured(count=150, seed=0):
    table = classified(count, 5, seed).drop(columns="label")
    return table.assign(target=np.sin(table["f2"] / 3) + 0.05 * np.random.default_rng(seed).normal(size=count))


def expression(count=36, seed=0):
    random, codes = np.random.default_rng(seed), np.arange(count) % 2
    logs = np.linspace(3, 12, 240) + 0.5 * random.normal(size=(count, 240))
    logs[:, 200:206] += 2.5 * codes[:, None]
    table = pd.DataFrame((2**logs).round(1), columns=[f"G{place}" for place in range(240)])
    about = pd.DataFrame({"sample": [f"s{row}" for row in range(count)], "label": np.array(["ALL", "AML"])[codes]})
    return pd.concat([about, table], axis=1)


def documents(count=120, seed=0):
    """Each has a few words of its class, many of a theme that cuts across classes, and one word of its own."""
    random = np.random.default_rng(seed)

    def text(row):
        theme = random.integers(5)
        words = [f"topic{row % 4}x{word}" for word in random.integers(8, size=5)]
        words += [f"theme{theme}x{word}" for word in random.integers(25, size=30)]
        return " ".join([*random.permutation(words), f"unique{seed}x{row}"])

    return pd.DataFrame(
        [(f"d{seed}-{row}", text(row), f"class {row % 4}") for row in range(count)], columns=["id", "text", "label"]
    )


def runs(count=100, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": f"run{seed}-{row}",
            "label": f"bug {row % 5}",
            "calls": {f"busy{f}": int(random.lognormal(3, 1.5)) + 1 for f in range(8)} | {f"clue{row % 5}": 2},
            "frames": ["fail", "main"],
        }
        for row in range(count)
    )


MAKERS = {
    "kernel_regression": measured,
    "ranking": classified,
    "microarray_classification": expression,
    "text_retrieval": documents,
    "program_debugging": runs,
    "domain_adaptation": lambda count=80, seed=0: classified(count, 3, seed, 4),
}
QUICK = {
    "ranking": {"params": {"loss_weight": 100}},
    "microarray_classification": {"repeats": 1, "permutations": 19, "params": {"n_genes": 6}},
    "program_debugging": {"params": {"n_neighbors": 3, "n_voters": 5}},
}


def write(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if "calls" in table:
        path = path.with_suffix(".jsonl")
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_dict("records")))
    else:
        table.to_csv(path, index=False)
    return path


def run_on(application, table, folder, **flags):
    data = {"data": write(table, folder / "data.csv")}
    if application == "domain_adaptation":
        data = {"target": data["data"], "source": write(classified(80, 3, 7, 4), folder / "source.csv")}
    places = {"out": folder / "out", "cache_dir": folder / "cache"}
    return pipelines.run(application, **data | places | QUICK.get(application, {}) | flags)
