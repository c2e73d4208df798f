PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SUITES ?= search

.PHONY: demo test test-gpu lint bench wheel-check

demo: $(VENV)/with-demo
	$(BIN)/python examples/penguins.py

test: $(VENV)/with-test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadfile --ignore tests/gpu

test-gpu: $(VENV)/with-test $(VENV)/with-gpu
	$(BIN)/python -m pytest -q tests/gpu

lint: $(VENV)/with-test $(VENV)/with-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench SUITES="search scan" DATA=folder
bench: $(VENV)/with-bench
	$(BIN)/python -m benchmarks $(SUITES) $(if $(DATA),--data $(DATA))

# Installs a built wheel in a new environment, and runs the demo away from the sources.
wheel-check:
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && cp examples/penguins.py "$$folder" && \
	$(PYTHON) -m venv "$$folder/env" && "$$folder/env/bin/pip" wheel -q --no-deps -w "$$folder" . && \
	cd "$$folder" && env/bin/pip install -q "$$(echo knear-*-py3-none-any.whl)[demo]" && \
	env/bin/python penguins.py && env/bin/knear tree "2,3 5,4 9,6" --query 2,4.5 -o steps.html && \
	env/bin/python -c "import knear; print(knear.Index([[0], [3]], algorithm='tree').nearest([2]))"

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	@touch $@
