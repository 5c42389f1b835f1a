import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherefrom.cycles.times import order_times, time_values

COURSES = [
    ["E14.5", "E18", "P1", "P6", "PN 14", "9 weeks", "5-month-old", "1 year"],
    ["0", "30 min", "45m", "2h", "12 hours", "day 1", "3 d"],
    ["-2", "0", "0,5", "2", "10"],
    ["ZT0", "ZT4", "zt 12"],
    ["8dpp", "10dpp", "3w", "2m"],
    ["0,125 min", "500 min", "1,000 min", "1,440 min"],
    ["t1", "t2", "t10"],
    ["2023-12-31", "2024-01-02 06:00:00", "2024-01-02T18:00"],
    ["0 days 06:00:00", "2 days 00:00:00", "10 days 00:00:00"],
    ["day-1", "day-3", "day-10"],
]


@given(st.data(), st.sampled_from(COURSES))
def test_labels_sort_in_time_however_they_are_shuffled(data, course):
    labels = data.draw(st.permutations(course * 2))
    assert order_times(labels) == ([course.index(label) for label in labels], True)


@pytest.mark.parametrize("labels", [["7 days", "1 week"], ["6", "6.0"], ["P6", "p6"], ["Anagen", "anagen"]])
def test_spellings_of_one_time_are_one_time_point(labels):
    assert order_times(labels)[0] == [0, 0]


def test_words_keep_their_order_and_are_reported_as_unsettled():
    assert order_times(["telogen", "anagen", "telogen", "catagen"]) == ([0, 1, 0, 2], False)


def test_series_with_different_names_are_not_merged():
    assert order_times(["wt4", "ko4", "wt0"]) == ([1, 2, 0], False)


@given(st.lists(st.text(max_size=12), max_size=8))
def test_any_text_gets_consecutive_numbers(labels):
    numbers = order_times(labels)[0]
    assert set(numbers) == set(range(len(set(numbers))))


@pytest.mark.parametrize(
    "labels, values, unit",
    [
        (["0", "2.5", "-1"], [0, 2.5, -1], ""),
        (["ZT0", "zt 4", "CT28"], [0, 4, 28], "hours"),
        (["8:30", "12 am", "2 PM", "23:00:00"], [8.5, 0, 14, 23], "hours"),
        (["day 1 08:00", "D2_ZT4"], [32, 52], "hours"),
        (["2024-02-28 18:00", "2024-03-01T06:00"], [18, 54], "hours"),
        (["0", "30 min", "2 h", "4 h"], [0, 0.5, 2, 4], "hours"),
        (["E12.5", "E14"], [12.5, 14], "days"),
    ],
)
def test_labels_become_numbers(labels, values, unit):
    assert time_values(labels) == (values, unit)


@pytest.mark.parametrize("labels", [["dawn", "dusk"], ["E18", "P2"], ["wt4", "ko4"], ["2024-13-45", "2024-01-01"]])
def test_labels_that_cannot_be_placed_give_no_numbers(labels):
    assert time_values(labels) is None


@given(st.lists(st.text("0123456789 :-.,dhmptzce", max_size=8), min_size=1, max_size=4))
def test_any_labels_are_placed_or_not(labels):
    placed = time_values(labels)
    assert placed is None or len(placed[0]) == len(labels)
