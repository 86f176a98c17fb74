"""Small files for each application, under the names that its page's commands use."""

import gzip
import shutil

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from pipelines.workflow.registry import find_application
from tests import datasets, media, photos

NEW_LABEL = "added"
TARGETS = {"kernel_regression": {"price": 9}, "pose_estimation": {"right_hand": 89, "left_hand": 89}}


def write_classed_images(folder, count=36, first_seed=0):
    for seed in range(first_seed, first_seed + count):
        (own := folder / (pattern := photos.PATTERNS[seed % 3])).mkdir(parents=True, exist_ok=True)
        photos.draw(list(photos.COLOURS)[seed // 3 % 3], pattern, seed).save(own / f"p{seed}.png")
    return folder


def write_poses(folder, count=60, seed=0):
    """A clock's two hands, on backgrounds of any shade."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    random, rows = np.random.default_rng(seed), []
    for number in range(count):
        picture, angles = Image.new("L", (48, 48), int(random.integers(120, 255))), random.uniform(-70, 70, 2).round(1)
        for side, angle in zip((1, -1), np.radians(angles), strict=True):
            ImageDraw.Draw(picture).line([24, 24, 24 + side * 22 * np.cos(angle), 24 + 22 * np.sin(angle)], 0, 4)
        picture.save(folder / (name := f"images/{seed}-{number}.png"))
        rows.append((name, *angles))
    (table := pd.DataFrame(rows, columns=["image", "right_hand", "left_hand"])).to_csv(
        folder / "poses.csv", index=False
    )
    return table


def links_among(table, count=120, seed=0):
    ends = np.unique(
        [np.sort(np.random.default_rng([seed, n]).choice(len(table), 2, replace=False)) for n in range(count)], axis=0
    ).T
    ids, labels = (table[name].to_numpy()[ends] for name in ("id", "label"))
    return pd.DataFrame({"left": ids[0], "right": ids[1], "link": np.where(labels[0] == labels[1], "must", "cannot")})


def photo_tagging(root):
    photos.write_collection(root / "my/photos", 24)
    photos.write_collection(root / "more/tagged/photos", 3, 800)
    photos.write_photos(root / "new/photos", 2, 900)
    (root / "decisions.csv").write_text("item,label,decision\np000.png,sunset,accept\n")
    return {"data": root / "my/photos", "method": "PRCA"}, root / "new/photos"


def face_verification(root):
    sample = find_application("face_verification").sample
    for person in range(1, 8):
        (root / f"my/people/s{person}").mkdir(parents=True)
        for photo in range(1, 4):
            shutil.copyfile(sample / f"s{person}/{photo}.jpg", root / f"my/people/s{person}/{photo}.jpg")
    (root / "new/photos").mkdir(parents=True)
    for person in (1, 2):
        shutil.copyfile(sample / f"s{person}/5.jpg", root / f"new/photos/{person}.jpg")
    shutil.copytree(root / "new/photos", root / "my/photos")
    (root / "names.csv").write_text("item,face,label,decision\n1.jpg,1,Ann,accept\n")
    (root / "pairs.csv").write_text("left,right\nnew/photos/1.jpg,new/photos/2.jpg\n")
    return {
        "data": root / "my/people",
        "features": "classic",
        "method": "LDML",
        "params": {"n_directions": 3, "alpha": 3000},
    }, root / "new/photos"


def text_retrieval(root):
    datasets.write(datasets.documents(40), root / "my/documents/posts.csv")
    datasets.documents(3, 1).drop(columns="label").to_json(root / "queries.jsonl", orient="records", lines=True)
    return {"data": root / "my/documents"}, root / "queries.jsonl"


def text_classification(root):
    datasets.write(datasets.documents(45), root / "tickets.csv")
    new = datasets.write(datasets.documents(3, 1).drop(columns="label"), root / "new.csv")
    return {"data": root / "tickets.csv"}, new


def music_similarity(root):
    for seed in range(18):
        timbre = list(media.TIMBRES)[seed % 3]
        media.write_tune(
            root / f"my/music/{timbre}/{timbre} {seed % 2}/{seed}.flac", timbre, seed, seconds=1.5, tag_genre=timbre
        )
    return {"data": root / "my/music", "method": "RCA"}, media.write_tune(root / "song.mp3", "Reed", 99, seconds=1.5)


def activity_recognition(root):
    rows = []
    for subject in range(4):
        media.write_signals(root / f"my/recordings/r{subject}.csv", media.GAITS, subject, 6)
        rows += [(f"r{subject}.csv", subject, gait, 300 * n, 300 * n + 300) for n, gait in enumerate(media.GAITS)]
    pd.DataFrame(rows, columns=["recording", "subject", "activity", "start", "stop"]).to_csv(
        root / "my/recordings/segments.csv", index=False
    )
    return {"data": root / "my/recordings", "params": {"alpha": 100}}, media.write_signals(
        root / "today.csv", ["walk"], 9, 6
    )


def microarray_classification(root):
    def matrix(table):
        return table.drop(columns="label").set_index("sample").T

    table, new = datasets.expression(24), matrix(datasets.expression(2, 1))
    about = {
        "source_name_ch1": [f"P{row // 2}{'AB'[row % 2]}" for row in range(24)],
        "characteristics_ch1": "tissue: " + table["label"],
    }
    head = "".join("\t".join([f"!Sample_{name}", *values]) + "\n" for name, values in about.items())
    body = matrix(table).to_csv(sep="\t", index_label="ID_REF")
    series = root / "GSE14520_series_matrix.txt.gz"
    series.write_bytes(gzip.compress(f"{head}!series_matrix_table_begin\n{body}!series_matrix_table_end\n".encode()))
    new.insert(0, "Description", "na")
    (root / "new.gct").write_text(f"#1.2\n{len(new)}\t2\n" + new.to_csv(sep="\t", index_label="NAME"))
    return {
        "data": series,
        "label_column": "tissue",
        "method": "LMNN",
        **datasets.QUICK["microarray_classification"],
    }, root / "new.gct"


def program_debugging(root):
    (root / "my_program.py").write_text("import sys\nprint(sys.argv[1:])\n")
    flags = {"data": datasets.write(datasets.runs(40), root / "runs.jsonl"), **datasets.QUICK["program_debugging"]}
    return flags, datasets.write(datasets.runs(2, 1).drop(columns="label"), root / "new-runs.jsonl")


def kernel_regression(root):
    flags = {"data": datasets.write(datasets.measured(60).rename(columns={"target": "price"}), root / "houses.csv")}
    return flags | {"label_column": "price"}, datasets.write(datasets.measured(3, 1), root / "new.csv")


def table_classification(root):
    flags = {"data": datasets.write(datasets.customers(120), root / "customers.csv"), "label_column": "Churn"}
    new = datasets.customers(3, 1).drop(columns="Churn")
    return flags | datasets.QUICK["table_classification"], datasets.write(new, root / "new.csv")


def ranking(root):
    flags = {
        "data": datasets.write(datasets.classified(36), root / "items.csv"),
        "method": "MLR",
        **datasets.QUICK["ranking"],
    }
    return flags, datasets.write(datasets.classified(3, seed=1), root / "queries.csv")


def domain_adaptation(root):
    source, target = write_classed_images(root / "catalogue", 12), write_classed_images(root / "webcam", 12, 100)
    return {"source": source, "target": target}, write_classed_images(root / "new/webcam", 2, 900)


def image_retrieval(root):
    return {"data": write_classed_images(root / "my/images", 18)}, write_classed_images(root / "new/images", 2, 900)


def pose_estimation(root):
    write_poses(root / "my/poses", 40)
    write_poses(root / "new", 2, 1)
    return {"data": root / "my/poses", "params": {"n_directions": 12}}, root / "new/images"


def clustering(root):
    table = datasets.classified(45, 3)
    datasets.write(links_among(table), root / "links.csv")
    flags = {"data": datasets.write(table.drop(columns="label"), root / "customers.csv"), "pairs": root / "links.csv"}
    return flags | {"n_clusters": 3, "method": "MMC"}, datasets.write(datasets.classified(3, 3, 1), root / "new.csv")


def write_example(application, root):
    """Return the flags of a quick run, and new items for its model."""
    root.mkdir(parents=True, exist_ok=True)
    flags, items = globals()[application](root)
    return flags | {"features": "classic"}, items


def write_labelled(application, items, folder):
    """The items that the model is asked about, with a new label, in a form that `add` takes."""
    labels = TARGETS.get(application, {"tags" if application == "photo_tagging" else "label": NEW_LABEL})
    if items.suffix == ".jsonl":
        table = pd.read_json(items, lines=True)
    elif items.suffix == ".gct":
        table = pd.read_csv(items, sep="\t", skiprows=2, index_col="NAME").drop(columns="Description").T
        table, labels = table.reset_index(drop=True), {"tissue": NEW_LABEL}
    elif application in ("clustering", "kernel_regression", "ranking", "text_classification"):
        table = pd.read_csv(items)
    elif application == "table_classification":
        table, labels = pd.read_csv(items), {"Churn": NEW_LABEL}
    elif application in ("photo_tagging", "pose_estimation"):
        table = pd.DataFrame({"image": [str(path) for path in sorted(items.iterdir())]})
    else:
        (folder / NEW_LABEL).mkdir(parents=True)
        for path in items.rglob("*.*") if items.is_dir() else [items]:
            shutil.copy(path, folder / NEW_LABEL)
        return folder
    return datasets.write(table.assign(**labels), folder / "labelled.csv")
