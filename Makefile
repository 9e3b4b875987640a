# Every target installs what it needs: uv into .uv, and the project into .venv.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
SYNC := $(UV) sync --quiet --locked --inexact --python $(PYTHON) --extra mpi

.PHONY: demo test test-quick lint bench horovod install

demo: install
	$(BIN)/nsdist run jobs/quickstart.toml --out runs/quickstart

test: lint horovod
	$(BIN)/pytest -n 2 --dist loadfile

test-quick: $(UV)
	$(SYNC) --group dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

lint: $(UV)
	$(SYNC) --group dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(UV)
	$(SYNC) --extra horovod --group dev --group bench
	$(BIN)/python -m benchmarks $(ONLY)

horovod: $(UV)
	@echo "Checking Horovod; the first time, it compiles for a few minutes, and needs g++."
	$(SYNC) --extra horovod

install: $(UV)
	@echo "Checking the environment in .venv; the first time, this downloads about 1 GB."
	$(SYNC)

$(UV):
	$(PYTHON) -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --upgrade --target .uv uv
