"""Decisions are kept, whatever happens between one and the next run."""

import io
import os
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pipelines
from pipelines import InputError
from pipelines.datasets.dataset import CLASSES, Dataset, Decision, Item
from pipelines.labels.decision_store import DecisionStore
from pipelines.labels.photos.xmp import Packet
from pipelines.labels.photos.xmp_reading import KeywordLists
from pipelines.photo_tagging import WriteTags
from pipelines.serve.ledger import Ledger
from tests.photos import draw, snapshot
from tests.serving import Client

FIRST_STORE = Path(__file__).parents[2] / "stored/decisions1.sqlite"


def labels_in_model(result, item):
    return Client(result.model).labels(item)


def test_an_item_has_one_class_and_a_changed_mind_holds_through_a_restart_and_a_rerun(rows):
    client = Client(rows.out)
    client.decide(("r0-60", "class 1", "accept"), ("r0-61", "class 1", "accept"), ("r0-0", "class 0", "reject"))
    client.decide(("r0-60", " CLASS  0", "accept"))
    client.decide(("r0-61", "class 1", "withdraw"))
    expected = {("r0-60", "class 0", "accept"), ("r0-0", "class 0", "reject")}
    assert set(client.decisions()) == set(Client(rows.out).decisions()) == expected

    result = rows.rerun()
    assert [labels_in_model(result, item) for item in ("r0-60", "r0-61", "r0-0")] == [["class 0"], [], []]
    assert set(client.decisions()) == expected  # the server has gone over to the new run
    assert client.served.current().run.last_action
    for _ in range(3):
        client.call("undo")
    assert (client.decisions(), client.labels("r0-0"), client.labels("r0-60")) == ([], ["class 0"], [])
    assert client.call("undo") == []
    assert labels_in_model(rows.rerun(), "r0-0") == ["class 0"]


def test_the_later_of_the_store_and_a_file_of_corrections_holds(rows, tmp_path):
    listed = tmp_path / "listed.csv"
    listed.write_text("item,label,decision\nr0-60,class 2,accept\nr0-61,class 2,accept\n")
    os.utime(listed, (0, 1e9))
    rows.rerun(corrections=listed)
    Client(rows.out).decide(("r0-60", "class 0", "accept"), ("r0-61", "class 2", "withdraw"))
    result = rows.rerun(corrections=listed)
    assert [labels_in_model(result, item) for item in ("r0-60", "r0-61")] == [["class 0"], []]
    listed.write_text("item,label,decision\nr0-60,class 1,accept\n")
    os.utime(listed, (0, time.time() + 5))
    assert labels_in_model(rows.rerun(corrections=listed), "r0-60") == ["class 1"]


def test_decisions_follow_a_moved_file_without_the_cache_and_never_go_to_another_of_its_name(library, tmp_path):
    library.rerun()
    Client(library.out).decide(("p030.png", "Rex", "accept"), ("p031.png", "Rex", "accept"))
    (library.data / "trip").mkdir()
    (library.data / "p030.png").rename(library.data / "trip/dog.png")
    draw("red", "bars", 999).save(library.data / "p030.png")
    library.rerun(cache_dir=tmp_path / "empty")
    client = Client(library.out)
    assert sorted(client.listed(label="Rex")) == ["p031.png", "trip/dog.png"]
    assert [row["item"] for row in client.call("undo")] == ["p031.png", "trip/dog.png"]

    client.decide(("p031.png", "Rex", "accept"))
    other = shutil.copytree(library.data, tmp_path / "other")
    draw("blue", "bars", 998).save(other / "p031.png")
    result = library.rerun(data=other)
    assert "Rex" not in pipelines.load(result.model).tags
    assert "p031.png" in " ".join(result.metrics["cautions"])
    assert client.decisions() == [] and "Rex" in client.get("/api/decisions.csv").text


def test_two_servers_on_one_store_lose_nothing_and_agree(rows):
    clients, names = [Client(rows.out), Client(rows.out)], rows.truth.index[60:100]
    reviews = [client.served.current().review for client in clients]
    for review in reviews:
        review.refits.stop()

    def decide(turn):
        reviews[turn % 2].decide([Decision(names[turn // 2], f"class {turn % 2}", True)])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(decide, range(2 * len(names))))
    assert clients[0].decisions() == clients[1].decisions()
    assert sorted(item for item, *_ in clients[0].decisions()) == sorted(names)


def test_an_export_can_be_imported_or_given_as_corrections(rows, tmp_path):
    client = Client(rows.out)
    client.decide(("r0-60", '=1+1,"<b>', "accept"), ("r0-61", "class 0", "reject"))
    decided, exported = client.decisions(), client.get("/api/decisions.csv").content
    assert pd.read_csv(io.BytesIO(exported))["label"][0] == "'=1+1,\"<b>"
    client.call("undo")
    answer = client.post("/api/decisions.csv", files={"file": exported + b"gone,x,accept,\n"}).json()
    assert (answer, client.decisions()) == ({"changed": 2, "unknown": ["gone"]}, decided)
    bad = client.post("/api/decisions.csv", files={"file": b"item,label,decision\nr0-62,x,accept\nr0-63,x,maybe\n"})
    assert (bad.status_code, "row 3" in bad.text, client.decisions()) == (400, True, decided)
    (tmp_path / "exported.csv").write_bytes(exported)
    result = rows.rerun(out=tmp_path / "elsewhere", corrections=tmp_path / "exported.csv")
    assert Client(result.out).decisions() == decided


@pytest.mark.parametrize(
    ("row", "status"),
    [
        ({"item": "nobody"}, 404),
        ({"label": " \u200b"}, 400),
        ({"label": "x" * 2000}, 422),
        ({"decision": "maybe"}, 422),
        ({"span": "1-"}, 422),
    ],
)
def test_a_bad_row_stores_none_of_the_others(rows, row, status):
    client, good = Client(rows.out), {"item": "r0-60", "label": "class 0", "decision": "accept"}
    assert client.post("/api/decisions", json=[good, good | row]).status_code == status
    assert client.decisions() == []


def damage(path):
    content = path.read_bytes()
    path.write_bytes(content[:5000] + bytes(len(content) - 5000))


def make_newer(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(damage, "damaged"), (lambda path: path.write_text("mine" * 99), "damaged"), (make_newer, "newer")],
)
def test_a_store_that_cannot_be_read_is_named_and_left_alone(rows, spoil, cause):
    Client(rows.out).decide(("r0-60", "class 0", "accept"))
    spoil(rows.out / "decisions.sqlite")
    before = snapshot(rows.out)
    for use in (rows.rerun, lambda: Client(rows.out)):
        with pytest.raises(InputError, match=cause):
            use()
    assert snapshot(rows.out) == before


def test_another_applications_run_keeps_out(rows):
    Client(rows.out).decide(("r0-60", "class 0", "accept"))
    with pytest.raises(InputError, match="decisions for table_classification"):
        pipelines.run("ranking", data=rows.data, out=rows.out)


def test_the_first_format_opens(rows):
    shutil.copy(FIRST_STORE, rows.out / "decisions.sqlite")
    client = Client(rows.out)
    assert client.decisions() == [("r0-61", "class 2", "reject"), ("r0-60", "größe", "accept")]
    client.call("undo")
    assert client.labels("r0-60") == ["class 0"]


def tags_in(sidecar):
    return KeywordLists(Packet(sidecar.read_bytes())).tags()


def test_tags_are_shown_before_they_are_written_and_then_count_as_the_photos_own(library):
    client, before = Client(library.out), snapshot(library.data)
    client.decide(("p030.png", "Rex", "accept"), ("p000.png", "red", "reject"))
    shown = client.call("write-tags")["changes"]
    assert shown == [
        {"file": "p000.png.xmp", "added": [], "removed": ["red"]},
        {"file": "p030.png.xmp", "added": ["Rex"], "removed": []},
    ]
    assert snapshot(library.data) == before
    assert client.call("write-tags", dry_run=False)["changes"] == shown
    assert tags_in(library.data / "p030.png.xmp") == ["Rex"]
    client.call("undo")
    assert Client(library.out).labels("p030.png") == ["Rex"]
    client.decide(("p030.png", "Rex", "reject"))
    WriteTags(data=library.data, out=library.out).run()
    assert tags_in(library.data / "p030.png.xmp") == []


def test_without_its_data_the_review_goes_on_and_says_so(library, tmp_path):
    library.data.rename(tmp_path / "moved")
    client = Client(library.out)
    assert "is missing" in client.ask("status")["notices"][0]
    client.decide(("p030.png", "Rex", "accept"))
    assert client.get("/api/media", params={"item": "p030.png", "large": True}).content.startswith(b"\xff\xd8")
    assert "--data" in client.post("/api/write-tags").text
    assert Client(library.out, data=str(tmp_path / "moved")).call("write-tags")["changes"][0]["added"] == ["Rex"]


STEPS = st.just("undo") | st.tuples(
    st.sampled_from("ab"), st.sampled_from(["xx", "yy", "XX"]), st.sampled_from([True, False, None])
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(st.lists(STEPS, max_size=10))
def test_undo_returns_to_each_earlier_state_and_a_restart_changes_nothing(tmp_path_factory, steps):
    store = DecisionStore(tmp_path_factory.mktemp("store") / "decisions.sqlite")

    def opened():
        return Ledger(Dataset([Item("a", "xx"), Item("b")], decides=CLASSES), store, "", "test", "")

    def state(ledger):
        decided = {(one.item, one.label.lower(), one.accepted) for one in ledger.decisions()}
        return decided, {name: [label.lower() for label in own] for name, own in ledger.labels.items()}

    ledger = opened()
    states = [state(ledger)]
    for step in steps:
        if step == "undo":
            ledger.undo()
            states = states[:-1] or states
        elif ledger.decide([Decision(*step)], "decide", {}):
            states.append(state(ledger))
        assert state(ledger) == states[-1]
        assert all(sum(one.accepted for one in own.values()) <= 1 for own in ledger.decided.values())
    assert state(opened()) == states[-1]
