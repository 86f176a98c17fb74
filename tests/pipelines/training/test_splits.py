import shutil

import pytest

from pipelines.datasets.dataset import Dataset, Item
from pipelines.options.settings import Settings
from pipelines.training.splits import make_split
from tests.photos import write_list
from tests.pipelines.problems.evaluating import evaluate_files


@pytest.mark.parametrize("split", ["auto", "time"])
def test_groups_and_copies_never_straddle_any_split(split):
    items = [Item(str(row), digest=str(row if row != 57 else 2), group=str(row // 4), time=row) for row in range(60)]
    for fold in make_split(Dataset(items), Settings(split=split)).folds:
        for train, test in ((fold.train, fold.test), *fold.inner):
            for trait in ("group", "digest"):
                assert {getattr(items[row], trait) for row in train}.isdisjoint(
                    getattr(items[row], trait) for row in test
                )
            assert split != "time" or max(train) < min(test)
        assert all(set(fitted + validated) <= set(fold.train) for fitted, validated in fold.inner)


@pytest.mark.parametrize(
    ("split", "group_size", "n_folds"), [("auto", 1, 1), ("folds", 1, 5), ("auto", 100, 5)], ids=str
)
def test_many_independent_items_need_one_split_alone(split, group_size, n_folds):
    items = [Item(str(row), digest=str(row), group=str(row // group_size)) for row in range(20_000)]
    folds = make_split(Dataset(items), Settings(split=split)).folds
    assert [len(fold.test) for fold in folds] == [4000] * n_folds
    assert sorted(folds[0].train + folds[0].test) == list(range(20_000))
    assert set(folds[0].inner[0].validation) <= set(folds[0].train)


def test_train_and_test_lists_are_respected(tags, tmp_path):
    folder, names = tmp_path / "photos", list(tags)
    (folder / "tags.csv").unlink()
    shutil.copy(folder / names[-1], folder / names[0])
    write_list(folder / "train.csv", {name: tags[name] for name in names[:35]})
    write_list(folder / "test.csv", {name: tags[name] for name in names[35:]})
    assert evaluate_files("photo_tagging", data=folder, features="classic")["split"] == [
        "The given split: 34 items train and 10 test.",
        "1 training items were set aside, as copies or group mates of test items.",
    ]
