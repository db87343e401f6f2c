PYTHON ?= python3
BIN := .venv/bin
KERNELS := src/ensemblage/kernels

.PHONY: demo test lint

demo: .venv/.installed .venv/.kernels
	$(BIN)/ensemblage demo --plots demo

test: lint .venv/.kernels
	$(BIN)/pytest -q -n 2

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
	rm -f $(KERNELS)/__pycache__/*.nb[ic]
	touch $@
