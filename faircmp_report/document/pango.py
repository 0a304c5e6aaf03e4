"""Whether this machine can make a PDF."""

import contextlib
import io
import platform

_DEBIAN = "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0"
_INSTALL_PANGO = {
    "Darwin": 'brew install pango; export DYLD_FALLBACK_LIBRARY_PATH="$(brew --prefix)/lib"',
    "Windows": "pacman -S mingw-w64-x86_64-pango (in MSYS2)",
    "fedora": "sudo dnf install pango",
    "rhel": "sudo dnf install pango",
    "alpine": "sudo apk add pango harfbuzz-subset",
    "arch": "sudo pacman -S pango",
    "suse": "sudo zypper install libpango-1_0-0 libharfbuzz-subset0",
}


def pdf_problem() -> str | None:
    """Why a PDF cannot be made here, and what to install."""
    try:
        # Without Pango, WeasyPrint prints a banner before it raises.
        with contextlib.redirect_stdout(io.StringIO()):
            import weasyprint  # noqa: F401
    except OSError:
        install = next((_INSTALL_PANGO[key] for key in _system() if key in _INSTALL_PANGO), _DEBIAN)
        return f"No PDF can be made, because the Pango library is missing. Install it: {install}"
    return None


def _system() -> list[str]:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return [platform.system()]
    return [release["ID"], *release.get("ID_LIKE", "").split()]
