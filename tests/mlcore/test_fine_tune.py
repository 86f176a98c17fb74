import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score

from mlcore import Chunklets, Pairs, Quadruplets, Relevance, Triplets, fine_tune
from mlcore.estimators.neural.losses import contrastive_loss
from mlcore.tuning.links import Links, Sampler

QUICK = {"max_steps": 60, "learning_rate": 0.03, "batch_size": 32}


def hidden_classes(count=160, seed=0):
    """Three quiet columns tell the class, and nine loud ones nothing."""
    random, y = np.random.default_rng(seed), np.arange(count) % 4
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    return np.hstack([corners[y] + 0.2 * random.normal(size=(count, 3)), 2 * random.normal(size=(count, 9))]), y


def network(dropout=0.0):
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Dropout(dropout), torch.nn.Linear(12, 8))


def mean_average_precision(module, X, y):
    points = torch.nn.functional.normalize(module(torch.tensor(X).float())).detach().numpy()
    others = [np.arange(len(y)) != row for row in range(len(y))]
    return np.mean(
        [average_precision_score(y[on] == y[row], points[on] @ points[row]) for row, on in enumerate(others)]
    )


def weights(module):
    return torch.nn.utils.parameters_to_vector(module.parameters())


def supervisions():
    y = hidden_classes()[1]
    rows = np.arange(len(y))
    mates, foes = (rows + 4) % len(y), (rows + 1) % len(y)
    pairs, are_alike = np.column_stack([np.tile(rows, 2), np.append(mates, foes)]), np.repeat([True, False], len(y))
    yield "classes", {"y": np.array(list("abcd"))[y]}
    yield "targets", {"y": np.eye(4)[y] + 0.01 * np.random.default_rng(0).normal(size=(len(y), 4))}
    yield "pairs", {"constraints": Pairs(pairs, are_alike, n_samples=len(y))}
    yield "triplets", {"constraints": Triplets(np.column_stack([rows, mates, foes]), n_samples=len(y))}
    yield "quadruplets", {"constraints": Quadruplets(np.column_stack([rows, mates, rows, foes]), n_samples=len(y))}
    yield "chunklets", {"constraints": Chunklets(np.eye(4)[y])}
    yield "relevance", {"constraints": Relevance(pairs[:, 0], pairs[:, 1], are_alike.astype(int), n_samples=len(y))}


def test_the_loss_is_the_papers():
    points, y = np.random.default_rng(0).normal(size=(7, 3)), np.array([0, 0, 0, 1, 1, 2, 3])
    unit, terms = points / np.linalg.norm(points, axis=1, keepdims=True), []
    for row in range(5):  # the last two have no classmate
        odds = {other: np.exp(unit[row] @ unit[other] / 0.1) for other in range(7) if other != row}
        terms.append(np.mean([-np.log(odds[other] / sum(odds.values())) for other in odds if y[other] == y[row]]))
    loss = contrastive_loss(torch.tensor(points), torch.tensor(y[:, None] == y).double(), 0.1)
    assert loss.item() == pytest.approx(np.mean(terms))


@pytest.mark.parametrize("supervision", [pytest.param(own, id=name) for name, own in supervisions()])
def test_any_supervision_brings_new_rows_of_a_class_together(supervision):
    module, new = network(), hidden_classes(60, seed=1)
    assert mean_average_precision(module, *new) < 0.45
    fine_tune(module, hidden_classes()[0], **supervision, **QUICK)
    assert mean_average_precision(module, *new) > 0.8


def test_shuffled_labels_teach_nothing():
    (X, y), module = hidden_classes(), network()
    fine_tune(module, X, np.random.default_rng(0).permutation(y), **QUICK)
    assert mean_average_precision(module, *hidden_classes(60, seed=1)) < 0.45


def test_validation_rows_do_not_train_and_choose_the_weights():
    (X, y), module = hidden_classes(), network()
    tuning = fine_tune(module, X, y, validation=range(40), **QUICK)
    assert tuning.scores[tuning.best_step] == max(tuning.scores.values())
    assert mean_average_precision(module, X[:40], y[:40]) == pytest.approx(max(tuning.scores.values()), abs=1e-4)
    X[:40] = X[:40][::-1] * 3
    other = fine_tune(network(), X, y, validation=range(40), **QUICK)
    assert other.losses[:30] == tuning.losses[:30]


def test_training_stops_when_validation_no_longer_gains():
    tuning = fine_tune(network(), *hidden_classes(), validation=range(40), **QUICK | {"learning_rate": 0})
    assert (len(tuning.losses), tuning.best_step) == (30, 0)


@pytest.mark.parametrize("validation", [None, range(40)])
def test_a_stopped_tuning_goes_on_to_the_same_weights(tmp_path, validation):
    def interrupted(steps):
        yield from steps[:25]
        raise KeyboardInterrupt

    def noted(steps):
        resumed_at.append(steps[0])
        return steps

    whole, resumed, resumed_at = network(0.1), network(0.1), []
    settings = QUICK | {"validation": validation, "checkpoint": tmp_path / "state.safetensors"}
    expected = fine_tune(whole, *hidden_classes(), **settings | {"checkpoint": None})
    with pytest.raises(KeyboardInterrupt):
        fine_tune(network(0.1), *hidden_classes(), **settings, track=interrupted)
    assert fine_tune(resumed, *hidden_classes(), **settings, track=noted) == expected
    assert resumed_at == [20]
    assert torch.equal(weights(whole), weights(resumed))
    with pytest.raises(ValueError, match="no checkpoint of this tuning"):
        fine_tune(network(), *hidden_classes(), **settings, random_state=1)


def test_frozen_parameters_and_the_callers_generator_are_left_alone():
    module = network(0.1)
    bias, generator = module[1].bias.requires_grad_(False).clone(), torch.get_rng_state()
    fine_tune(module, *hidden_classes(), max_steps=3)
    assert torch.equal(module[1].bias, bias)
    assert torch.equal(torch.get_rng_state(), generator)


@pytest.mark.parametrize("seed", range(5))
def test_a_batch_has_distinct_rows_and_nearly_each_has_a_classmate(seed):
    random = np.random.default_rng(seed)
    y = random.integers(random.integers(2, 60), size=300)
    rows = Sampler(Links.of(Chunklets(np.eye(y.max() + 1)[y])), 64).draw(random)
    assert len(set(rows)) == len(rows) == 64
    assert np.sum(np.bincount(y[rows]) == 1) <= 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either y or constraints"),
        ({"y": np.arange(160)}, "No two training rows"),
        ({"y": np.arange(10) % 2}, "160 rows"),
        ({"y": np.arange(160) % 4, "validation": range(4)}, "No two validation rows"),
        ({"y": np.arange(160) % 4, "validation": [160]}, "validation"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        fine_tune(network(), hidden_classes()[0], **arguments)
