"""The record that every iterative solver keeps and returns."""

from dataclasses import dataclass, field
from typing import Self

from tqdm import tqdm


@dataclass
class Progress:
    """The limits of a solve, its objective after each iteration, and its progress bar."""

    max_iter: int
    tol: float
    verbose: bool = False
    label: str = ""
    history: list[float] = field(default_factory=list)
    converged: bool = False

    def __enter__(self) -> Self:
        self._bar = tqdm(total=self.max_iter, desc=self.label) if self.verbose else None
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.total = self._bar.n if self.converged else self.max_iter
            self._bar.close()

    @property
    def running(self) -> bool:
        """Whether another iteration is due."""
        return not self.converged and len(self.history) < self.max_iter

    def record(self, objective: float) -> None:
        """Count one iteration."""
        self.history.append(float(objective))
        if self._bar is not None:
            self._bar.set_postfix_str(f"objective {objective:.6g}", refresh=False)
            self._bar.update()
