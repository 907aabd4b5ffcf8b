PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bundle benchmarks

demo: .venv/.lab
	$(BIN)/gtwidgets demo

test: .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadscope

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bundle:
	cd js && npm ci && npm run check && npm run build

benchmarks: .venv/.dev
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/flowsom
	$(BIN)/uv pip install --quiet --python .venv/flowsom/bin/python flowsom
	$(BIN)/uv pip install --quiet --python $(BIN)/python peacoqc-rs
	FLOWSOM_PYTHON=.venv/flowsom/bin/python $(BIN)/python benchmarks/run.py --scale 1 10

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

# One stamp for each extra that has been installed.
.venv/.%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[$*]"
	touch $@
