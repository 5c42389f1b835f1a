import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherefrom.cycles.times import order_times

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
