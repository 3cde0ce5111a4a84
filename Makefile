# Each target installs what it needs into $(VENV), and nothing else.
# ARGS goes to the script or to pytest: make demo ARGS=--mnist, make test ARGS="-k hog --no-cov".
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# One worker a core, so BLAS must not start threads of its own.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
PYTEST := -m pytest -q -n auto --maxprocesses 8 --dist worksteal

.PHONY: help demo test test-all lint docs

help:  ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /make \1: /p' Makefile

demo: $(VENV)/has-plot  ## compare Type-I and Type-II, and save the figures in results/
	$(BIN)/python examples/plot_comparison.py $(ARGS)

test: $(VENV)/has-test  ## run the quick tests, with coverage
	$(ONE_THREAD) $(BIN)/python $(PYTEST) --cov $(ARGS)

test-all: $(VENV)/has-test-all  ## run the statistical, cluster and install tests too
	$(ONE_THREAD) $(BIN)/python $(PYTEST) --cov -m "" $(ARGS)

lint: $(VENV)/has-lint  ## check style, types and the layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# Sphinx repeats no warning about a page that it has cached, and keeps the pages of removed names.
docs: $(VENV)/has-docs  ## build the manual in docs/_build/html
	rm -rf docs/_build docs/gallery docs/generated
	$(ONE_THREAD) $(BIN)/sphinx-build -M html docs docs/_build --fail-on-warning --quiet

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
