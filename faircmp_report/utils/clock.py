"""The day against which expiry, review and due dates are held."""

import datetime


def today() -> datetime.date:
    """Today in UTC. Call it as `clock.today()`, so that a test can set the day in one place."""
    return datetime.datetime.now(datetime.UTC).date()
