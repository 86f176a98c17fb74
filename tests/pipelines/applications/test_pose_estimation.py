import pipelines
from tests.examples import write_poses


def test_poses_are_estimated_with_intervals_and_hashing(tmp_path):
    write_poses(tmp_path / "data", 150)
    flags = {"features": "classic", "params": {"n_directions": 16, "gamma": 1}, "search_share": 0.3}
    result = pipelines.run("pose_estimation", data=tmp_path / "data", out=tmp_path / "out", **flags)
    results = result.metrics["results"]
    assert results["ITML"]["MAE"] < results["Euclidean"]["MAE"] < results["Mean"]["MAE"]
    assert results["ITML"]["hashed_MAE"] < results["Euclidean"]["hashed_MAE"]
    assert results["ITML"]["coverage"] > 0.8

    truth, model = write_poses(tmp_path / "new", 8, 1).melt("image", var_name="target"), pipelines.load(result.model)

    def error():
        answers = model.predict(tmp_path / "new").merge(truth, left_on=["item", "target"], right_on=["image", "target"])
        assert len(answers) == 16
        assert ((answers["lower"] < answers["prediction"]) & (answers["prediction"] < answers["upper"])).all()
        return (answers["prediction"] - answers["value"]).abs().mean()

    before = error()
    model.add(tmp_path / "new")
    assert error() < before < 12
