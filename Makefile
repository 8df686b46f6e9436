# Each target sets up what it needs in $(VENV). Choose another Python with PYTHON=python3.13.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
UV := $(BIN)/python -m uv
PYTEST := $(BIN)/python -m pytest

.PHONY: demo test test-slow test-spark test-lowest lint bench lock

demo: $(VENV)/.installed-dev
	$(BIN)/oncomart demo demo

test: $(VENV)/.installed-dev
	$(PYTEST) -n 2 --dist loadfile -m "not slow and not browser and not spark"

# The rest of the tests but Spark's. They need chromium on the PATH.
test-slow: $(VENV)/.installed-dev
	$(PYTEST) -n 2 --dist loadfile -m "(slow or browser) and not spark"

# Needs Java 17.
test-spark: $(VENV)/.installed-spark
	$(PYTEST) -m spark tests/lakehouse

# The readers, the stored models and the tutorial, with every dependency at its lower bound.
test-lowest: $(VENV)/.installed-dev
	$(UV) venv --quiet --clear --python $(BIN)/python $(VENV)-lowest
	$(UV) pip install --quiet --python $(VENV)-lowest --resolution lowest-direct --editable .
	$(UV) pip install --quiet --python $(VENV)-lowest pytest hypothesis openpyxl statsmodels
	$(VENV)-lowest/bin/python -m pytest -k "not caps" tests/intake/read/test_*.py \
		tests/intake/parse/test_values.py tests/intake/publishers/test_round_trips.py \
		tests/learn/families/test_stored_graphs.py tests/operations/test_tutorial.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/sqlfluff lint dbt_project/models

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

lock: $(VENV)/.installed-dev
	$(UV) pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(VENV)/.installed-%: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(UV) --version >/dev/null 2>&1 || { $(BIN)/python -m ensurepip && $(BIN)/python -m pip install --quiet uv; }
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraints constraints.txt --editable ".[dev,$*]"
	touch $@
