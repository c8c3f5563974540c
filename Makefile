PYTHON ?= python3
BIN := .venv/bin

.PHONY: book test lint bench lock

book: .venv/installed
	$(BIN)/replicate build $(ARGS)

test: .venv/tools
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/tools
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The peers get environments of their own, so that they cannot move the locked versions.
bench: .venv/tools
	$(BIN)/uv venv -q --allow-existing -p $(BIN)/python .venv/bench
	$(BIN)/uv pip install -q -p .venv/bench -r requirements.lock -e . --group bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE .venv/bench/bin/python benchmarks/run.py $(ARGS)
	$(BIN)/uv venv -q --allow-existing -p $(BIN)/python .venv/peers
	$(BIN)/uv pip install -q -p .venv/peers --group forecasters
	$(BIN)/python benchmarks/waits.py $(WAITS)

lock: .venv/tools
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --extra test --no-header \
		--no-annotate pyproject.toml -o requirements.lock

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c requirements.lock -e .
	touch $@

.venv/tools: .venv/installed
	$(BIN)/python -m pip install -q -r requirements.lock
	touch $@
