"""The `faircmp` program: the commands, in a process that is ours to tune."""

import gc

from faircmp_report.cli.group import main


def program() -> None:
    # Imports and page layout make millions of lasting objects. Searching them for garbage, on the
    # way and again at the exit, took a quarter of a small run.
    gc.set_threshold(100_000, 10, 10)
    try:
        main(prog_name="faircmp")
    finally:
        gc.freeze()


if __name__ == "__main__":
    program()
