"""The checks on the development rows that need no comparison."""

from threadpoolctl import threadpool_limits

from faircmp_report.checks.leak import check_target_leak
from faircmp_report.checks.near_duplicates import check_near_duplicates
from faircmp_report.checks.sample_size import check_amount, check_imbalance, check_rare_classes
from faircmp_report.checks.status import not_applicable
from faircmp_report.checks.time_order import check_undeclared_time
from faircmp_report.checks.units import check_undeclared_unit
from faircmp_report.checks.values import check_many_levels, check_mostly_missing, check_sentinels
from faircmp_report.contract import Contract
from faircmp_report.result.data import Check
from faircmp_report.table.table import Table

_ON_FEATURES = {
    "target_leak": check_target_leak,
    "near_duplicates": check_near_duplicates,
    "undeclared_time": check_undeclared_time,
    "many_levels": check_many_levels,
    "mostly_missing": check_mostly_missing,
}
_ON_EVERY_TABLE = (
    check_undeclared_unit,
    check_sentinels,
    check_rare_classes,
    check_imbalance,
    check_amount,
)


def check_data(table: Table, contract: Contract) -> list[Check]:
    """`table` holds no test rows, and `contract` is resolved."""
    with threadpool_limits(1):  # this process forks later
        on_features = [
            check(table, contract) if contract.fits_models else not_applicable(code)
            for code, check in _ON_FEATURES.items()
        ]
        return on_features + [check(table, contract) for check in _ON_EVERY_TABLE]
