"""The saved regression model."""

from pipelines.study.estimates import EstimatingModel
from pipelines.study.smoother import Smoother
from pipelines.study.stored import TableModel


class RegressionModel(EstimatingModel, TableModel[Smoother]):
    """Predicts each target of a row, with an interval."""

    application = "kernel_regression"
    _label_kind = "numbers"
