PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed

.PHONY: run test lint benchmark figures ledger api mutate

run: $(INSTALLED)
	$(BIN)/geomnn reconstruct

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile tests verify

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --editable ".[peers]"
	$(BIN)/python -m benchmarks

figures: $(INSTALLED)
	$(BIN)/geomnn figures --out figures

ledger: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest verify --record --resume

api: $(INSTALLED)
	$(BIN)/python -m docs.api

mutate: $(INSTALLED)
	$(BIN)/python -m verify.faults

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
