"""A client of a server in this process, which refits only when a test says so."""

from unittest.mock import patch

from fastapi.testclient import TestClient

from pipelines.serve.app import make_app
from pipelines.serve.guard import Access
from pipelines.serve.served import Place, Served

TOKEN = "a test's token"


class Client(TestClient):
    def __init__(self, out, **moved):
        self.served = Served(Place(out, **moved))
        app = make_app(self.served, Access(TOKEN))
        super().__init__(app, base_url="http://localhost:8000", headers={"Authorization": f"Bearer {TOKEN}"})

    def request(self, *arguments, **options):
        with patch("pipelines.serve.background.Repeater.request"):
            return super().request(*arguments, **options)

    def ask(self, path, **query):
        return _content(self.get(f"/api/{path}", params=query))

    def call(self, path, body=None, **query):
        return _content(self.post(f"/api/{path}", json=body, params=query))

    def decide(self, *rows, **query):
        names = ("item", "label", "decision", "span")
        return self.call("decisions", [dict(zip(names, row, strict=False)) for row in rows], **query)

    def decisions(self):
        return [tuple(row.values()) for row in self.ask("decisions")]

    def suggested(self, item):
        return {row["prediction"]: row["probability"] for row in self.ask("suggestions", item=item)}

    def listed(self, **filters):
        return [card["item"] for card in self.call("items", {"limit": 1000} | filters)["cards"]]

    def labels(self, item):
        (card,) = self.call("cards", [item])
        return [one["label"] for one in card["labels"] if one["state"] in ("own", "accepted")]

    def refit(self):
        with patch("pipelines.serve.background.Repeater.request"):
            self.served.current().review.refit()


def _content(response):
    assert response.status_code == 200, response.text
    return response.json()
