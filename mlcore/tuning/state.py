"""How far a tuning has come, in a form that outlives a kill."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import safetensors.torch
import torch


@dataclass
class State:
    module: torch.nn.Module
    optimizer: torch.optim.Optimizer
    losses: list[float] = field(default_factory=list)  # one for each step
    scores: dict[int, float] = field(default_factory=dict)  # on validation, by step
    best: dict[str, torch.Tensor] = field(default_factory=dict)

    @property
    def best_step(self) -> int:
        return max(self.scores, key=self.scores.__getitem__, default=len(self.losses))

    def note_score(self, score: float) -> None:
        self.scores[len(self.losses)] = score
        if self.best_step == len(self.losses):
            self.best = self._weights()

    def save(self, path: Path, settings: str) -> None:
        tensors = {f"now/{name}": own for name, own in self._weights().items()}
        tensors |= {f"best/{name}": own for name, own in self.best.items()}
        for index, moments in self.optimizer.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": own.cpu() for name, own in moments.items()}
        about = {"settings": settings, "history": json.dumps([self.losses, list(self.scores.items())])}
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.stem}.tmp")
        safetensors.torch.save_file(tensors, draft, about)
        draft.replace(path)

    def resume(self, path: Path, settings: str) -> None:
        parts: dict[str, dict[str, torch.Tensor]] = {}
        with safetensors.safe_open(path, "pt") as file:
            if (file.metadata() or {}).get("settings") != settings:
                raise ValueError(f"{path} is no checkpoint of this tuning. Delete it, or name another.")
            self.losses, scores = json.loads(file.metadata()["history"])
            for key in file.keys():  # noqa: SIM118  (it is no dict)
                part, _, name = key.partition("/")
                parts.setdefault(part, {})[name] = file.get_tensor(key)
        self.scores, self.best = dict(scores), parts.pop("best", {})
        self.module.load_state_dict(parts.pop("now"))
        moments = {int(index): own for index, own in parts.items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})

    def _weights(self) -> dict[str, torch.Tensor]:
        return {name: own.detach().cpu().contiguous().clone() for name, own in self.module.state_dict().items()}
