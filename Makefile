# Each target sets up .venv first. Pass flags to training as: make train ARGS="--players 4"
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable

# Only what is imported gets byte-compiled. Without that cache, each process would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: train test test-kernels test-bounds test-types bench docs format

train: .venv/.installed
	$(BIN)/python train.py $(ARGS)

test: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(MAKE) --jobs 3 test-kernels test-bounds test-types
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not kernels"

# The kernels' tests go first, in one process, so that the others find them compiled.
test-kernels:
	$(BIN)/pytest --quiet -m kernels

test-bounds:
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --quiet -m kernels

test-types:
	$(BIN)/mypy

bench: .venv/.installed-bench
	$(BIN)/python benchmarks/speed.py $(ARGS)

docs: .venv/.installed-test
	$(BIN)/python docs/build_api.py

format: .venv/.installed-test
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@ .venv/.installed
