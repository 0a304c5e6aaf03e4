"""What the ledger knows of this table's earlier tests."""

from faircmp_report.checks.status import blocked, not_applicable, passed, warning
from faircmp_report.result.data import Check
from faircmp_report.result.holdout import EarlierTest

_CODE = "earlier_test"


def check_earlier_test(
    earlier: EarlierTest | None, selected: str | None, *, has_test: bool, lookalike: bool
) -> Check:
    """`earlier` is the table's last test, unless that was on the test rows of this run."""
    if earlier and earlier.failed:
        found = f"'{earlier.selected}' failed a test on this table on {earlier.date.isoformat()}"
        if earlier.selected == selected and not has_test:
            message = f"{found}, and this run has no test set to clear it. Test it on fresh rows."
            return blocked(_CODE, message, [])
        return warning(_CODE, f"{found}. Say what has changed since.", [], headline=True)
    if lookalike:
        message = (
            "The ledger holds an opening of the test set for a table with this target and these "
            "columns, but recognises none of its rows here. If this is that table after an edit, "
            "its test rows may have been seen: restore the columns, or name a lasting `data.id`. "
            "If these are new cases, say so under `accept`."
        )
        return warning(_CODE, message, [], headline=True)
    if earlier:
        return passed(_CODE, "No earlier test on this table failed.")
    return not_applicable(_CODE, "No other test rows of this table were opened.")
