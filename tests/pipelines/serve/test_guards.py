"""What the server refuses."""

import socket

import pytest

import pipelines
from pipelines.serve.command import main
from pipelines.serve.guard import LARGEST_BODY, Access
from tests.photos import draw, snapshot
from tests.serving import TOKEN, Client


def test_every_call_needs_the_token(rows):
    client = Client(rows.out)
    paths = client.get("/openapi.json").json()["paths"]
    assert {"/api/search", "/api/predict", "/api/next", "/api/suggestions", "/api/decisions"} <= paths.keys()
    for path in (*paths, "/api/items", "/api/item", "/api/media"):
        for method in ("GET", "POST"):
            for header in ("", "Bearer wrong", TOKEN):
                assert client.request(method, path, headers={"Authorization": header}).status_code == 401
    assert client.get("/api/decisions", params={"token": TOKEN}, headers={"Authorization": ""}).status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "http://localhost:8000"}, 200),
        ({"Host": "example.org"}, 403),
        ({"Host": "localhost.example.org:8000"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Origin": "http://localhost:9000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin(rows, headers, status):
    client = Client(rows.out)
    assert [client.get(path, headers=headers).status_code for path in ("/", "/api/decisions")] == [status] * 2


def test_other_computers_may_use_an_address_or_an_allowed_name():
    access = Access.for_address("", "0.0.0.0", ["Photos.example.org"])
    assert [access._is_own(host) for host in ("192.0.2.1:80", "photos.example.org", "example.org")] == [
        True,
        True,
        False,
    ]


def test_requests_are_bounded(rows):
    client, kind = Client(rows.out), {"Content-Type": "application/json"}
    for path in ("/api/decisions", "/api/predict"):
        for body in (bytes(LARGEST_BODY + 1), iter([bytes(LARGEST_BODY), b"more"])):
            assert client.post(path, content=body, headers=kind).status_code == 413
    assert client.get("/api/search", params={"like": "r0-1", "top_k": 10**6}).status_code == 422
    assert client.post("/api/predict", json={"rows": [{}] * 1001}).status_code == 422
    lone_half = b'[{"item": "r0-1", "label": "\\ud800", "decision": "accept"}]'
    assert client.post("/api/decisions", content=lone_half, headers=kind).status_code == 422


def test_only_the_runs_own_items_are_served(library, tmp_path):
    client, private = Client(library.out), tmp_path / "private.png"
    draw("red", "bars", 0).save(private)
    for name in (str(private), "../private.png", "p000.png.xmp"):
        assert client.get("/api/media", params={"item": name}).status_code == 404
        assert client.get("/api/search", params={"like": name}).status_code == 404
    assert client.post("/api/predict", json={"rows": [{"image": str(private)}]}).status_code == 400
    assert client.post("/api/predict", json={"texts": [str(private)]}).status_code == 400
    listing = client.post("/api/predict", files={"files": ("list.csv", f"image\n{private}\n".encode())})
    assert (listing.status_code, "not sent" in listing.text) == (400, True)
    answer = client.post("/api/predict", files={"files": ("../../up.png", private.read_bytes())})
    assert answer.json()[0]["item"] == "up.png"


def test_a_removed_item_stays_away(library):
    pipelines.load(library.out).remove("p030.png").save(library.out / "model")
    client = Client(library.out)
    client.decide(("p031.png", "Rex", "accept"))
    client.refit()
    assert "p030.png" not in [row["item"] for row in client.ask("search", like="p003.png", top_k=99)]
    assert client.get("/api/media", params={"item": "p030.png"}).status_code == 404


def test_a_model_by_itself_is_read_only(rows):
    before, client = snapshot(rows.out), Client(rows.out / "model")
    assert len(client.ask("search", like="r0-1")) == len(client.listed(limit=10)) == 10
    refusal = client.post("/api/decisions", json=[{"item": "r0-60", "label": "x", "decision": "accept"}])
    assert (refusal.status_code, "read-only" in refusal.text, snapshot(rows.out)) == (409, True, before)


def test_a_busy_port_and_a_wrong_folder_are_named(rows, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(SystemExit, match="--port"):
        main([str(rows.out), "--port", str(busy.getsockname()[1])])
    with pytest.raises(SystemExit, match="nowhere"):
        main([str(tmp_path / "nowhere"), "--port", "0"])
    (rows.out / "review/items.safetensors").write_bytes(b"cut")
    with pytest.raises(SystemExit, match="damaged"):
        main([str(rows.out), "--port", "0"])
