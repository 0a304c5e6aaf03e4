"""The other tools, each in an environment of its own."""

import subprocess
import sys
import venv
from pathlib import Path

_HOME = Path(__file__).parent / ".peers"
_REQUIREMENTS = {"pycaret": ["pycaret==3.3.2", "six"], "skore": ["skore==0.28.*"]}


def python_of(peer: str) -> Path | None:
    """Installs the peer on first use. None where that fails, as PyCaret's does past Python 3.11."""
    folder = _HOME / peer
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not (folder / "installed").exists():
        print(f"Installing {peer} into {folder}.", file=sys.stderr)
        venv.create(folder, with_pip=True)
        install = [python, "-m", "pip", "install", "--quiet", "--compile", *_REQUIREMENTS[peer]]
        if subprocess.run(install, stdout=sys.stderr).returncode:
            return None
        (folder / "installed").touch()
    return python
