"""The manual's code, commands and links."""

import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import mlcore
import pipelines
from pipelines.encoders.images.recipes import DEFAULT_BACKBONE
from pipelines.encoders.text.sentences import DEFAULT_ENCODER
from pipelines.face_verification.comparing import Compare
from pipelines.workflow.predict import Predict
from pipelines.workflow.registry import APPLICATIONS
from pipelines.workflow.root import root_task_type
from pipelines.workflow.search import Search
from tests.datasets import documents
from tests.encoders import save_tiny_encoder, save_tiny_vit, write_marked_images
from tests.end_to_end.processes import BIN, call
from tests.examples import write_example
from tests.media import DLIB
from tests.photos import read_metrics

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted(ROOT.glob("docs/*.md")))]
FIGURES = [f"reports/{path.name}" for path in sorted(ROOT.glob("reports/*.md"))]
NEW_APPLICATION = "docs/architecture.md"  # its code is a module, and its commands need that in the package
NIGHTLY = "docs/nightly.md"  # test_graphs runs it
RUNNABLE = [page for page in PAGES if page not in (NEW_APPLICATION, NIGHTLY)]
SWITCHES = ("--dry-run", "--tune")
# These need a new environment, servers or minutes, and have tests of their own.
TESTED_ELSEWHERE = {
    "python3 -m venv": "test_install",
    "dask ": "test_cluster",
    "--cluster": "test_cluster",
    "pipelines.serve": "test_review_in_browser",
    "pipelines.suite": "test_suite",
    "MLCORE_MAX": "test_limits",
    "--no-deps": "test_alone",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(line, comments=True)
        for line in lines
        if line and not any(mark in line for mark in TESTED_ELSEWHERE)
    ]


def example_for(page, folder):
    if Path(page).stem == "tuning":
        save_tiny_vit(folder / DEFAULT_BACKBONE)
        write_marked_images(folder / "my/images", 90)
        write_marked_images(folder / "new/images", 3, seed=1)
        return {}
    if Path(page).stem == "embeddings":
        save_tiny_encoder(folder / DEFAULT_ENCODER)  # a folder of the hub's name takes its place
        texts = documents()["text"]
        pd.DataFrame({"query": texts.str[:40], "passage": texts}).to_csv(folder / "pairs.csv")
        return {}
    flags, _ = write_example(Path(page).stem if Path(page).stem in APPLICATIONS else "photo_tagging", folder)
    if Path(page).stem == "text_retrieval":  # a search by words finds only the documents that have them
        posts = documents(40)
        posts.loc[:11, "text"] += " free text"
        posts.to_csv(flags["data"] / "posts.csv", index=False)
    return flags


@pytest.mark.parametrize("page", [page for page in RUNNABLE if blocks(page, "python")])
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example_for(page, tmp_path)
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)
    assert names["model"].predict("new/photos").size if "model" in names else names["metric"].n_features_in_


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in RUNNABLE if commands(page)])
def test_the_commands_run(page, tmp_path, monkeypatch, capsys):
    """Luigi's commands run in this process, by their flags, on small files and with a small search."""
    monkeypatch.chdir(tmp_path)
    quick = example_for(page, tmp_path)
    for words in commands(page):
        if words[0] == "python":
            subprocess.run([sys.executable, *words[1:]], check=True, capture_output=True)
            continue
        assert words[:2] == ["luigi", "--module"]
        application, task = (
            words[2].removeprefix("pipelines."),
            next((word for word in words[3:4] if word[0] != "-"), None),
        )
        given = [part for word in words[3 + bool(task) :] for part in ([word, True] if word in SWITCHES else [word])]
        flags = {name[2:].replace("-", "_"): value for name, value in zip(given[::2], given[1::2], strict=True)}
        if task == "Predict":
            (predict := Predict(**flags)).run()
            assert Path(predict.output().path).read_text(encoding="utf-8").count("\n") > 1
        elif task == "Search":
            Search(**{"csv": "found.csv"} | flags).run()
            assert len(pd.read_csv(flags.get("csv", "found.csv"))) == 10
        elif task == "Compare":
            shutil.copytree(DLIB, flags["backbone"], ignore=shutil.ignore_patterns("*68*", "mmod*"))
            Compare(**flags).run()
            assert capsys.readouterr().out.splitlines()[-1].startswith("different")
        elif task == "WriteTags":
            import_module(words[2]).WriteTags(**flags).run()
            assert any(Path("my/photos").glob("*.xmp")) != ("dry_run" in flags)
        else:
            assert task in (None, root_task_type(application).__name__)
            is_a_library = application == "face_verification" and flags["data"] == "my/photos"
            assert pipelines.run(application, **({} if is_a_library else quick) | flags).report.is_file()


@pytest.mark.slow
def test_the_new_application_works_after_the_pages_steps(tmp_path, monkeypatch):
    text = (ROOT / NEW_APPLICATION).read_text(encoding="utf-8")
    copy = tmp_path / "checkout"
    shutil.copytree(ROOT / "pipelines", copy / "pipelines")
    (code,) = blocks(NEW_APPLICATION, "python")
    (module,) = re.findall(r"Save this module as `(.+?)`", text)
    (copy / module).write_text(code, encoding="utf-8")
    ((entry, registry),) = re.findall(r"Add `(.+?)` to `APPLICATIONS` in `(.+?)`", text)
    source = (copy / registry).read_text(encoding="utf-8")
    (copy / registry).write_text(source.replace("APPLICATIONS = (", f"APPLICATIONS = ({entry},"), encoding="utf-8")

    monkeypatch.setenv("PYTHONPATH", str(copy))
    monkeypatch.chdir(tmp_path)
    write_example("image_retrieval", tmp_path)
    for program, *arguments in commands(NEW_APPLICATION):
        done = call(BIN / program, *arguments)
        assert done.returncode == 0, done.stderr
    metrics = read_metrics(tmp_path / "my/report")
    assert list(metrics["results"]) == ["RCA", "Cosine", "Euclidean", "Majority"]
    assert {Path(one["item"]).parent.name for one in metrics["skipped"]} == {"plain"}
    answers = pd.read_csv("predictions.csv")
    assert answers["prediction"].tolist() == [Path(item).parent.name for item in answers["item"]] == ["bars", "stripes"]


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("docs/notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_the_notebooks_run(path, tmp_path):
    save_tiny_encoder(tmp_path / DEFAULT_ENCODER)
    notebook = NotebookClient(nbformat.read(path, 4), timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert any(output.output_type == "display_data" for cell in notebook.cells for output in cell.get("outputs", ()))


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, *FIGURES, "data/README.md"])
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", (ROOT / page).read_text(encoding="utf-8")):
        target = (ROOT / page).parent / link if link else ROOT / page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_method_application_and_flag_is_in_the_manual():
    reference = (ROOT / "docs/methods.md").read_text(encoding="utf-8")
    assert [
        name
        for name in mlcore.__all__
        if hasattr(getattr(mlcore, name), "pairwise_scores") and f"`{name}`" not in reference
    ] == []
    for application in APPLICATIONS:
        text = "".join(
            (ROOT / f"docs/{name}.md").read_text(encoding="utf-8") for name in (application, "pipelines", "tables")
        )
        assert [flag for flag in root_task_type(application).flags() if "--" + flag.replace("_", "-") not in text] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(
        r"^python3 -m venv .*pytest$", (ROOT / "README.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert command in (ROOT / ".ci/run").read_text()
