PYTHON ?= python3

.PHONY: demo test lint test-libraries test-install

demo: .venv/.installed
	.venv/bin/couriergym demo

test: .venv/.installed
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist worksteal --ignore tests/libraries

lint: .venv/.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# RLlib pins Gymnasium 1.2.2, so this also checks the environments on the oldest that we support.
test-libraries: .venv-libraries/.installed
	.venv-libraries/bin/pytest tests/libraries tests/envs

test-install:
	PYTHON=$(PYTHON) scripts/check_install.sh

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Give Python 3.11 to 3.14, as in: make demo PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt gymnasium==1.4.0 --editable ".[dev]"
	touch $@

.venv-libraries/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-libraries
	.venv-libraries/bin/pip install --quiet --constraint constraints.txt --editable ".[dev,libraries]"
	touch $@
