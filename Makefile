# Each target sets up .venv first. Pass flags on as: make train ARGS="--players 4"
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# The versions for which the torch in constraints.txt has wheels.
IS_SUPPORTED := -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))'

# On Linux, PyPI's torch brings several GB of CUDA. Set TORCH_INDEX to nothing to get that anyway.
ifeq ($(shell uname -s)$(shell command -v nvidia-smi),Linux)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
endif

# Only what is imported gets byte-compiled. Without that cache, each process would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install train test test-kernels test-bounds test-gpu test-others test-types bench docs format always

train: .venv/.installed
	$(BIN)/python train.py $(ARGS)

install: .venv/.installed

test: .venv/.installed-test
ifdef ARGS
	$(BIN)/pytest $(ARGS)
else
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(MAKE) --jobs test-others test-bounds test-gpu test-types
endif

# The kernels' tests go first, in one process, so that the others find them compiled.
test-kernels:
	$(BIN)/pytest --quiet -m "kernels or compiled"

test-bounds:
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --quiet -m kernels

test-gpu:
	$(BIN)/pytest --quiet -m gpu

test-others: test-kernels
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not kernels and not compiled and not gpu"

test-types:
	$(BIN)/mypy

bench: .venv/.installed-bench
	$(BIN)/python benchmarks/speed.py $(ARGS)

docs: .venv/.installed-docs
	$(BIN)/sphinx-build --fresh-env --fail-on-warning --doctree-dir build/doctrees docs build/site

format: .venv/.installed-test
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

# A .venv that works is kept. Any other is made anew, once it is clear that $(PYTHON) will do.
.venv/pyvenv.cfg: always
	@$(BIN)/python $(IS_SUPPORTED) 2>/dev/null && test -x $(BIN)/pip || { \
	    $(PYTHON) $(IS_SUPPORTED) || { \
	        echo "This needs Python 3.11 to 3.14, but $(PYTHON) gives: $$($(PYTHON) --version 2>&1)"; \
	        echo "Install one of those and name it, as in: make $(MAKECMDGOALS) PYTHON=python3.13"; \
	        exit 1; } >&2; \
	    $(PYTHON) -m venv --clear .venv || { rm -rf .venv; exit 1; }; }

define install
	@test -z "$(TORCH_INDEX)" || $(PIP) --no-deps --no-index torch >/dev/null 2>&1 \
	    || $(PIP) --no-deps --index-url $(TORCH_INDEX) torch || { \
	    echo "No torch from $(TORCH_INDEX). For PyPI's, of several GB: make $(MAKECMDGOALS) TORCH_INDEX="; \
	    exit 1; } >&2
	$(PIP) --editable "$(1)"
	touch $@ .venv/.installed
endef

.venv/.installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(call install,.)

.venv/.installed-%: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(call install,.[$*])
