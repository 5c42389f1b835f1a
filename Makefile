# Needs only Python 3.11 or later and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint reference benchmarks

demo: $(VENV)/.installed
	$(BIN)/wherefrom demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses auto --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

reference: $(VENV)/.installed-dev
	$(BIN)/python scripts/build_reference.py build/reference
	@echo "Open build/reference/wherefrom.html"

benchmarks: $(VENV)/.installed-dev
	$(BIN)/python benchmarks/all.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@ $(VENV)/.installed
