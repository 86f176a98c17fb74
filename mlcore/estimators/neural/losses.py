"""The networks' losses on one batch."""

import torch

_DECAY = 2.77  # Chopra's: the push has all but ended at the distance Q


def squared_distances(embedded: torch.Tensor) -> torch.Tensor:
    squares = embedded.square().sum(dim=1)
    return (squares[:, None] + squares - 2 * embedded @ embedded.T).clamp(min=0)


def pair_loss(
    squares: torch.Tensor, similar: torch.Tensor, weights: torch.Tensor, loss: str, margin: float
) -> torch.Tensor:
    """The weighted mean cost of the similar pairs plus that of the dissimilar ones."""
    distances = (squares + 1e-9).sqrt()
    if loss == "exponential":
        pull = 2 / margin * squares
        push = 2 * margin * torch.exp(-_DECAY / margin * distances)
    else:
        pull = squares / 2
        push = (margin - distances).clamp(min=0).square() / 2
    near = torch.where(similar, weights, 0)
    far = torch.where(similar, 0, weights)
    return (near * pull).sum() / near.sum().clamp(min=1e-12) + (far * push).sum() / far.sum().clamp(min=1e-12)


def neighborhood_loss(
    embedded: torch.Tensor, codes: torch.Tensor, *, logarithmic: bool, cohesion: float = 0
) -> torch.Tensor:
    """NCA's plus `cohesion` times MCML's, as a mean over the rows that have a positive in the batch."""
    itself = torch.eye(len(codes), dtype=torch.bool, device=codes.device)
    positives = (codes[:, None] == codes) & ~itself
    log_chances = torch.log_softmax((-squared_distances(embedded)).masked_fill(itself, -1e9), dim=1)
    log_correct = torch.logsumexp(log_chances.masked_fill(~positives, -1e9), dim=1)[positives.any(dim=1)]
    collapse = -torch.where(positives, log_chances, 0).sum(dim=1) / positives.sum(dim=1).clamp(min=1)
    errors = -log_correct if logarithmic else 1 - log_correct.exp()
    return (errors.sum() + cohesion * collapse.sum()) / max(len(errors), 1)


def contrastive_loss(embedded: torch.Tensor, likeness: torch.Tensor, temperature: float) -> torch.Tensor:
    """The supervised contrastive loss (Khosla et al., 2020). A row should pick others by their `likeness`."""
    points = torch.nn.functional.normalize(embedded)
    is_own = torch.eye(len(points), dtype=torch.bool, device=points.device)
    logs = (points @ points.T / temperature).masked_fill(is_own, -1e9).log_softmax(dim=1)
    wanted = likeness.masked_fill(is_own, 0)
    totals = wanted.sum(dim=1, keepdim=True)
    return -(wanted / totals.clamp(min=1e-12) * logs).sum() / (totals > 0).sum().clamp(min=1)
