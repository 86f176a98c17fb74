"""Images that are labelled by class or by pose."""

import pytest

import pipelines
from pipelines import InputError
from tests.datasets import write
from tests.examples import write_classed_images, write_poses


def run(application, tmp_path, **flags):
    return pipelines.run(
        application, **{"data": tmp_path / "data", "out": tmp_path / "out", "features": "classic"} | flags
    )


def test_an_empty_folder_is_refused_and_images_without_classes_are_not(tmp_path):
    (tmp_path / "data").mkdir()
    with pytest.raises(InputError, match="has no images"):
        run("image_retrieval", tmp_path)
    result = run("image_retrieval", tmp_path, data=write_classed_images(tmp_path / "data") / "bars")
    assert (result.metrics["verdict"], result.metrics["counts"]["items"]) == ("unlearned", 12)


def test_faults_in_a_list_of_poses_are_named(tmp_path):
    table = write_poses(tmp_path / "data", 20).astype({"left_hand": object})
    table.loc[4, "left_hand"] = "bent"
    for faulty, message in (
        (table, r"row 6: the target left_hand must be a number"),
        (table[["image"]], "no column of numbers"),
        (table.rename(columns={"image": "shot"}), "--id-column"),
    ):
        write(faulty, tmp_path / "data/poses.csv")
        with pytest.raises(InputError, match=message):
            run("pose_estimation", tmp_path)
