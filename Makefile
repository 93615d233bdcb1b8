PYTHON ?= python3
BIN := .venv/bin
# The other Kafka versions that test-long tries.
VERSIONS ?= 2.8.2 3.6.2 3.9.1 4.4.0
# More than the cores, as the tests spend much of their time waiting for a broker.
WORKERS ?= 4
PYTEST := $(BIN)/pytest -n $(WORKERS) --dist loadgroup --no-loadscope-reorder
# The tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-long lint docs screenshots

demo: .venv/ready
	$(BIN)/kafkatui demo

test: .venv/ready
	$(BIN)/python -m tests.rig.fetch
	$(PYTEST) -m 'not long' $(ARGS)

test-long: .venv/ready
	$(BIN)/python -m tests.rig.fetch
	$(PYTEST) -m long $(ARGS)
	for version in $(VERSIONS); do \
		KAFKA_VERSION=$$version $(MAKE) test ARGS=tests/broker || exit; \
	done

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/ready
	$(BIN)/python -m tests.rig.reference

screenshots: .venv/ready
	$(BIN)/python -m screenshots.make

.venv/ready: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "kafkatui needs Python 3.11 or later: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@
