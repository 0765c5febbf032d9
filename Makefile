PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed .venv/kernels

.PHONY: demo figures test lint

demo: $(READY)
	$(BIN)/wm-bench run light stable-token modes --world reacher --preset demo --out runs/demo

figures: $(READY)
	$(BIN)/python benchmarks/scripts/publish.py

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[view,data,ray,hf,log,dev]"
# Its torchvision may replace torch, or fail to import beside it. The tests use none of that.
	$(BIN)/pip install --constraint constraints.txt --no-deps stable-worldmodel
	touch $@

# numba's cache does not notice when a kernel's callee changes in another file.
.venv/kernels: $(wildcard wm_envs/*.py wm_envs/*/*.py agents/*/fused/*.py) | .venv/installed
	find wm_envs agents -name '*.nb[ci]' -delete
	touch $@
