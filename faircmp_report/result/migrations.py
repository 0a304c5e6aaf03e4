"""Turns the JSON of a result in an earlier format into today's. Its `format` is left as stored."""

from typing import Any

_Json = dict[str, Any]


def migrated(stored: _Json) -> _Json:
    """Applies each step that a result needs. Damaged JSON raises KeyError or TypeError."""
    for last_format, step in ((1, _from_format_1), (2, _from_format_2)):
        if stored["format"] <= last_format:
            stored = step(stored)
    return stored


def _from_format_1(stored: _Json) -> _Json:
    return {"methods_version": 1} | stored


def _from_format_2(stored: _Json) -> _Json:
    pairs = [{k: v for k, v in pair.items() if k != "probabilities"} for pair in stored["pairs"]]
    return stored | {"pairs": pairs, "test": stored["test"] | _test_conclusions(stored)}


def _test_conclusions(stored: _Json) -> _Json:
    """Gives the two conclusions that the document used to draw from the stored intervals."""
    test, decision = stored["test"], stored["decision"]
    if test["status"] != "opened" or test["failed"]:
        return {"outcome": "failed" if test["failed"] else None}
    chosen, primary = decision["selected"], decision["primary"]
    sign = 1 if stored["metrics"][primary]["higher_is_better"] else -1
    lead = test["versus"].get("baseline", {}).get("interval")
    is_shown = lead and all(sign * end > 0 for end in lead)
    after = _comparable_interval(test["metrics"][chosen][primary])
    before = _comparable_interval(stored["candidates"][chosen]["metrics"][primary])
    declined = bool(after and before) and all(sign * (a - b) < 0 for a in after for b in before)
    return {
        "outcome": "confirmed" if is_shown else "unconfirmed",
        "expectation": test["expectation"] and test["expectation"] | {"declined": declined},
    }


def _comparable_interval(score: _Json) -> list[float]:
    """Puts the interval of a total on 1,000 rows."""
    scale = score["per_1000"] / score["score"] if score["per_1000"] and score["score"] else 1
    return [scale * end for end in score["interval"] or ()]
