"""The contract: what is compared, on what, and by which rule, fixed before any result."""

from faircmp_report.contract.loading import load_contract
from faircmp_report.contract.model import Contract
from faircmp_report.contract.source import LoadedContract, ResolvedContract

__all__ = ["Contract", "LoadedContract", "ResolvedContract", "load_contract"]
