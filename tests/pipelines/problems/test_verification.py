import shutil

import numpy as np
import pytest

from pipelines import InputError
from tests.media import copy_people
from tests.pipelines.problems.evaluating import evaluate_files, split_files


def planned(data):
    return split_files("face_verification", data=data, features="classic")


def test_shuffled_people_score_at_chance(tmp_path):
    files = sorted(copy_people(tmp_path / "true", range(11, 31)).rglob("*.jpg"))
    for place, row in enumerate(np.random.default_rng(0).permutation(len(files))):
        (tmp_path / f"data/p{place % 20}").mkdir(parents=True, exist_ok=True)
        shutil.copy(files[row], tmp_path / f"data/p{place % 20}/{place}.jpg")
    metrics = evaluate_files(
        "face_verification", data=tmp_path / "data", features="classic", params={"n_directions": 80, "alpha": 3000}
    )
    assert all(abs(figures["accuracy"] - 0.5) < 0.07 for figures in metrics["results"].values())


def test_lfw_folds_are_followed_unless_they_share_people(tmp_path):
    copy_people(tmp_path / "images", range(11, 20), (1, 2), "{person}/{person}_{photo:04}.jpg")
    folds = [
        "".join(f"s{p}\t1\t2\n" for p in people)
        + "".join(f"s{p}\t1\ts{q}\t2\n" for p, q in zip(people, np.roll(people, 1), strict=True))
        for people in np.arange(11, 20).reshape(3, 3)
    ]
    (tmp_path / "pairs.txt").write_text("3\t3\n" + "".join(folds))
    dataset, split = planned(tmp_path)
    assert [{dataset.items[row].label for row in fold.test} for fold in split.folds][1] == {"s14", "s15", "s16"}
    (tmp_path / "pairs.txt").write_text("3\t3\n" + "".join(folds).replace("s14\t1\ts16", "s14\t1\ts11"))
    dataset, split = planned(tmp_path)
    assert "share people" in split.notes[1]
    for fold in split.folds:
        for first, second in [(fold.train, fold.test), *fold.inner]:
            assert not {dataset.items[row].label for row in first} & {dataset.items[row].label for row in second}
    (tmp_path / "pairs.txt").write_text("s11\t1\t2\ns12\tone\t2\n")
    with pytest.raises(InputError, match=r"pairs\.txt, row 2: a pair is"):
        planned(tmp_path)


def test_one_person_is_told_what_is_needed(tmp_path):
    with pytest.raises(InputError, match=r"1 person.*At least 6"):
        split_files("face_verification", data=copy_people(tmp_path, [11]), features="classic", folders="people")
