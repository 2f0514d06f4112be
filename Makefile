PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Two stamps: of the package with its dependencies, and of that with the development tools.
RUNNABLE := $(VENV)/runnable
INSTALLED := $(VENV)/installed
DEVICE ?= cuda

.PHONY: run test quick lint benchmark gpu figures notebooks ledger docs mutate

run: $(RUNNABLE)
	$(BIN)/geomnn reconstruct

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile tests verify

# The main job, the geometry, the layers, saved files and the public API.
QUICK := tests/test_public_api.py tests/storage tests/testing tests/harmonic/test_helgason.py
QUICK += $(addprefix tests/manifolds/test_,manifolds.py roots.py spaces.py complex_ball.py mean.py)
QUICK += $(addprefix tests/ridgelet/test_,steps.py synthesis.py wavelets.py)
QUICK += $(addprefix tests/nn/test_,features.py horospherical.py layers.py rresnet.py)

quick: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(QUICK)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --editable ".[peers]"
	$(BIN)/python -m benchmarks

# This installs nothing: it runs the checkout with the libraries that $(PYTHON) has.
gpu:
	$(PYTHON) -m benchmarks.gpu_suite --device $(DEVICE)

figures: $(INSTALLED)
	$(BIN)/geomnn figures --out figures
	$(BIN)/python docs/background/draw.py

notebooks: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/jupyter nbconvert --execute --inplace --ClearOutputPreprocessor.enabled=True \
		--ExecutePreprocessor.record_timing=False notebooks/*.ipynb
	$(BIN)/jupyter nbconvert --coalesce-streams notebooks/*.ipynb

ledger: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest verify --record --resume

# From scratch, since Sphinx does not repeat the warnings of a page that has not changed.
docs: $(INSTALLED)
	rm -rf build/site docs/api
	$(BIN)/python -m sphinx --quiet --fail-on-warning --conf-dir docs . build/site
	@echo "Open build/site/index.html"

mutate: $(INSTALLED)
	$(BIN)/python -m verify.faults

$(INSTALLED): EXTRAS := [dev]
$(RUNNABLE) $(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".$(EXTRAS)"
	touch $(sort $(RUNNABLE) $@)
