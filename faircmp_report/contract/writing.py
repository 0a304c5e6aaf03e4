"""From a contract back to YAML."""

import io
from typing import Any

from ruamel.yaml import YAML

from faircmp_report.contract.model import Contract


def to_yaml(contract: Contract) -> str:
    """Every key that has a value; reading it back gives the same contract."""
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    yaml.width = 100
    yaml.representer.sort_base_mapping_type_on_output = False
    stream = io.StringIO()
    yaml.dump(_written(contract), stream)
    return stream.getvalue()


def _written(contract: Contract) -> dict[str, Any]:
    values = contract.model_dump(mode="json", exclude_defaults=True)
    for section in ("design", "metrics", "deployment", "decision", "document"):
        values[section] = values.get(section, {}) | {
            key: value
            for key, value in getattr(contract, section).model_dump(mode="json").items()
            if isinstance(value, str | int | float)
        }
    values["signoff"] = list(contract.signoff)
    return {key: values[key] for key in Contract.model_fields if key in values}
