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
        pull, push = 2 / margin * squares, 2 * margin * torch.exp(-_DECAY / margin * distances)
    else:
        pull, push = squares / 2, (margin - distances).clamp(min=0).square() / 2
    near, far = weights * similar, weights * ~similar
    return (near * pull).sum() / near.sum().clamp(min=1e-12) + (far * push).sum() / far.sum().clamp(min=1e-12)


def neighborhood_loss(
    embedded: torch.Tensor, codes: torch.Tensor, *, logarithmic: bool, cohesion: float = 0
) -> torch.Tensor:
    """NCA's plus `cohesion` times MCML's, as a mean over the rows that have a friend in the batch."""
    itself = torch.eye(len(codes), dtype=torch.bool, device=codes.device)
    friends = (codes[:, None] == codes) & ~itself
    chances = torch.log_softmax((-squared_distances(embedded)).masked_fill(itself, -1e9), dim=1)
    right = torch.logsumexp(chances.masked_fill(~friends, -1e9), dim=1)[friends.any(dim=1)]
    scattered = -(chances * friends).sum(dim=1) / friends.sum(dim=1).clamp(min=1)
    return ((-right if logarithmic else 1 - right.exp()).sum() + cohesion * scattered.sum()) / max(len(right), 1)
