"""The script that `make` runs first, with stand-ins for every program that it calls."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / ".ci" / "install-pango"


@pytest.mark.parametrize(
    ("programs", "installs", "warns"),
    [
        ({"python": "exit 0"}, False, False),
        ({}, True, False),
        ({"id": "echo 1000", "sudo": "exit 1"}, False, True),
        ({"id": "echo 1000"}, False, True),
        ({"apt-get": "exit 100"}, False, True),
    ],
    ids=["has Pango", "root", "sudo refuses", "no sudo", "offline"],
)
def test_it_installs_where_it_can_and_never_stops_make(programs, installs, warns, tmp_path):
    usual = {"python": "[ -e installed ]", "id": "echo 0", "apt-get": ": >installed"}
    for name, body in (usual | programs).items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    command, env = [shutil.which("sh"), SCRIPT, "python"], {"PATH": str(tmp_path)}
    ran = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    found = (ran.returncode, (tmp_path / "installed").exists(), "no PDF" in ran.stderr)
    assert found == (0, installs, warns)
