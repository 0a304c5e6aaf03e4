"""Names for functions that are passed from Python, so that a contract holds only text."""

import sys
from types import CodeType, FunctionType
from typing import Any

from faircmp_report.utils.digest import digest

PASSED: dict[str, Any] = {}  # functions from Python that cannot be imported, by reference


class _Reference(str):
    """A name that takes its function along to a worker process."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _kept, (str(self), PASSED[self])


def _kept(reference: str, function: Any) -> str:
    PASSED[reference] = function
    return _Reference(reference)


def reference_to(function: Any) -> str:
    """Names a function for `usercode.load`. One that has no file is named by its code."""
    named = getattr(function, "func", function)
    name = getattr(named, "__name__", type(named).__name__).strip("<>")
    module = getattr(function, "__module__", "__main__")
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is function:
        return f"{module}:{name}"
    return _kept(f"python-{_content(function)[:8]}:{name}", function)


def _content(part: Any) -> str:
    """Digests a function without its file name and line numbers, which change in a notebook."""
    import cloudpickle

    if isinstance(part, CodeType):
        return digest(part.co_code, part.co_names, *map(_content, part.co_consts))
    if isinstance(part, FunctionType):
        cells = [cell.cell_contents for cell in part.__closure__ or ()]
        given = [part.__defaults__, part.__kwdefaults__, vars(part)]
        return digest(*(_content(e) for e in (part.__code__, *cells, *given) if e is not part))
    return digest(cloudpickle.dumps(part))
