from datetime import UTC, datetime

import pytest
import time_machine

from afterfold.gateway.masking import MaskedRequest

STARTED_AT = datetime(2027, 1, 8, 13, 0, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at 2027-01-08T13:05:59.123456+00:00", "at <now>+00:00"),
        ("modified: 2027-01-08 01:05:00 PM UTC", "modified: <now> UTC"),
        ("at 2027-01-08 13:00", "at <now>"),
        (r"## Current Date\n2027-01-08", r"## Current Date\n<now>"),
        ("Today is 2027-01-08.", "Today is <now>."),
        ("The deadline is 2027-01-08.", None),
        ("The deadline is 2027-01-09.", None),
        ("Today is 2027-01-07.", None),
        ("The outage began 2027-01-08 09:15.", None),
        ("The release is at 2027-01-08 17:00.", None),
    ],
)
def test_only_clock_readings_are_masked(text, expected):
    with time_machine.travel(STARTED_AT.replace(minute=6), tick=False):
        bodies = MaskedRequest(text.encode(), STARTED_AT).bodies
    assert [body.decode() for body in bodies] == [text, *filter(None, [expected])]
