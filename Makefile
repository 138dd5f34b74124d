PYTHON ?= python3
BIN := .venv/bin
# Prefect starts several times as fast with its bytecode compiled.
export UV_COMPILE_BYTECODE ?= 1

.PHONY: demo test test-all lint docs

demo: .venv/installed
	$(BIN)/cutline demo

test: .venv/installed
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-all: .venv/installed
	CUTLINE_TEST_EXAMPLES=20 $(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m docs.write_commands

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c constraints.txt -e '.[dev]'
	touch $@
