PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench accuracy system

demo: .venv/.runtime system
	$(BIN)/faircmp demo -o faircmp-demo

test: .venv/.dev system
	$(BIN)/pytest -q -n auto --dist worksteal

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
	$(BIN)/pip install --quiet --editable ".[dev]"
	@touch $@
