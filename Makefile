PYTHON ?= python3
BIN := .venv/bin
# Compiling a module when it is first used is far quicker than compiling all, or none.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench accuracy system

demo: .venv/.runtime system
	$(BIN)/faircmp demo -o faircmp-demo

test: .venv/.dev system
	$(BIN)/pytest -q -n auto --dist loadfile --no-loadscope-reorder

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev system
	$(BIN)/python -m benchmarks

accuracy: .venv/.dev
	$(BIN)/python -m benchmarks.accuracy

# Pango, where it is missing.
system: $(BIN)/pip
	@sh .ci/install-pango $(BIN)/python

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	@touch $@
