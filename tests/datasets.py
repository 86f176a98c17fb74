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


def customers(count=300, seed=0):
    """A fifth of them leave, mostly new ones on monthly contracts. The other columns are noise, and one has gaps."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": [f"c{seed}-{row}" for row in range(count)],
            "contract": random.choice(["monthly", "yearly", "two years"], count),
            "tenure": random.uniform(0, 60, count).round(1),
            "city": random.choice(["Lyon", "Graz", "Cork"], count),
            "charges": np.where(random.random(count) < 0.1, np.nan, random.lognormal(6, 0.5, count).round(2)),
        }
    )
    log_odds = 3.5 * (table["contract"] == "monthly") - table["tenure"] / 12 - 1.2
    return table.assign(Churn=np.where(random.logistic(size=count) < log_odds, "Yes", "No"))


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
    "table_classification": classified,
    "microarray_classification": expression,
    "text_retrieval": documents,
    "program_debugging": runs,
    "domain_adaptation": lambda count=80, seed=0: classified(count, 3, seed, 4),
}
QUICK = {
    "kernel_regression": {"method": "MLKR"},
    "table_classification": {"params": {"n_networks": 1}},
    "ranking": {"params": {"loss_weight": 100}},
    "microarray_classification": {"repeats": 1, "permutations": 19, "params": {"n_genes": 6}},
    "program_debugging": {"params": {"n_neighbors": 3, "n_voters": 5}},
}


def label_of(table):
    return "label" if "label" in table else "target"


def split_at(table, n_train):
    """With a given split, which takes a fifth of the fits of five folds."""
    return table.assign(split=np.where(np.arange(len(table)) < n_train, "train", "test"))


def write(table, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if "calls" in table:
        path = path.with_suffix(".jsonl")
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_dict("records")))
    else:
        table.to_csv(path, index=False)
    return path


def write_judged(folder):
    """Documents, and queries with relevance judgements."""
    write(documents().drop(columns="label"), folder / "documents.csv")
    (folder / "queries.tsv").write_text("".join(f"q{n}\ttopic{n % 4}x{n // 4} theme0x{n}\n" for n in range(24)))
    (folder / "qrels.txt").write_text(
        "".join(f"q{n} 0 d0-{row} 1\n" for n in range(24) for row in range(n % 4, 120, 4))
    )
    return folder


def noisy_vectors(folder, count=400):
    """Return photos' tags, which follow three quiet columns among thirty loud ones, and the flags of a run."""
    folder.mkdir()
    random, theme = np.random.default_rng(0), np.arange(count) % 8
    vectors = 3 * random.normal(size=(count, 33))
    vectors[:, :3] = 2 * (theme[:, None] >> np.arange(3) & 1) + 0.2 * random.normal(size=(count, 3))
    tags = {f"{row}.jpg": [f"t{theme[row]}-{word}" for word in range(5)] for row in range(count)}
    np.savez(folder / "vectors.npz", ids=list(tags), vectors=vectors)
    return tags, {"data": folder, "embeddings": folder / "vectors.npz", "method": "PRCA"}


def flags_for(application, table, folder):
    """Write the table, and return the flags of a quick run on it."""
    data = {"data": write(table, folder / "data.csv")}
    if application == "domain_adaptation":
        data = {"target": data["data"], "source": write(classified(80, 3, 7, 4), folder / "source.csv")}
    return data | {"cache_dir": folder / "cache"} | QUICK.get(application, {})


def run_on(application, table, folder, **flags):
    return pipelines.run(application, **flags_for(application, table, folder) | {"out": folder / "out"} | flags)
