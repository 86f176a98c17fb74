import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pipelines import InputError
from pipelines.io.times import epoch_seconds, parse_time


@pytest.mark.parametrize(
    "text",
    ["2024-03-10", "2024/3/10", "10.03.2024", "10 Mar 2024", "March 10, 2024", "10.03.2024 00:00", "2024:03:10 00:00"],
)
def test_a_date_that_can_mean_one_day_only_is_read(text):
    assert parse_time(text, "") == 1710028800


@pytest.mark.parametrize("text", ["10/03/2024", "May", "nan"])
def test_any_other_is_refused(text):
    with pytest.raises(InputError, match="like 2024-12-31"):
        parse_time(text, "")


def test_times_of_day_count_from_the_earliest():
    assert_array_equal(epoch_seconds(["12:00:01,5", "12:00:00", "noon"]) - 946_728_000, [1.5, 0, np.nan])
