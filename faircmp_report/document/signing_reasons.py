"""The verdicts, as the reason of a signature holds them."""

APPROVE, CONDITIONAL, REJECT = "Approved", "Approved with conditions", "Rejected"


def offered(ready: bool) -> list[str]:
    return [APPROVE, CONDITIONAL, REJECT] if ready else [REJECT]
