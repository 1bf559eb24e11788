# Uses the checkout's .venv if there is one, and needs no installation of hpfin itself.
PYTHON ?= $(firstword $(wildcard .venv/bin/python) python3)
export PYTHONPATH := kernels$(if $(PYTHONPATH),:$(PYTHONPATH))

.PHONY: test lint bench gpu

test:
	$(PYTHON) -m pytest

lint:
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy
	$(dir $(shell command -v $(PYTHON)))lint-imports

# These two variables, where set, slow the peers' BLAS.
bench:
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(PYTHON) -m pytest benchmarks

# Every test and benchmark that uses a GPU, on simulated data. Stops at once if there is none.
gpu:
	$(PYTHON) -m hpfin doctor --device cuda
	$(PYTHON) -m pytest -m cuda
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(PYTHON) -m pytest -m cuda benchmarks
