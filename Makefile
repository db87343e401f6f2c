PYTHON ?= python3
BIN := .venv/bin
KERNELS := src/ensemblage/kernels
BOUNDS_CACHE := .bounds_cache

.PHONY: demo test test-integration test-bounds lint docs benchmarks

demo: .venv/.installed .venv/.kernels
	$(BIN)/ensemblage demo --plots demo

test: lint .venv/.kernels
	$(BIN)/pytest -q -n 2

test-integration: .venv/.test .venv/.integration .venv/.causal .venv/.kernels
	@if ! command -v chromium >/dev/null && command -v apt-get >/dev/null && [ "$$(id -u)" = 0 ]; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends chromium; \
	fi
	$(BIN)/pytest -q -m integration

# Numba's cache does not record whether bounds are checked, so these kernels have their own.
test-bounds: .venv/.test .venv/.kernels
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR="$(CURDIR)/$(BOUNDS_CACHE)" $(BIN)/pytest -q -n 2

docs: .venv/.docs
	$(BIN)/mkdocs build --strict

benchmarks: .venv/.benchmarks .venv/.kernels
	$(BIN)/python -m benchmarks

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# One of the dependency groups in pyproject.toml.
.venv/.%: .venv/.installed
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

# Numba notices a change only in the file that defines a kernel, not in the helpers that it calls.
.venv/.kernels: $(wildcard $(KERNELS)/*.py) | .venv/.installed
	rm -rf $(KERNELS)/__pycache__/*.nb[ic] $(BOUNDS_CACHE)
	touch $@
