# Each target makes the virtual environment that it needs.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
CORE = $(VENV)/core.installed
FULL = $(VENV)/full.installed
OLDEST ?= .venv-oldest

.PHONY: demo test test-long test-oldest lint bench bench-large bench-mcu firmware docs constraints clean

demo: $(CORE)
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python samples/demo.py

test: $(FULL)
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pytest -q -n auto --dist loadfile $(TESTS)

test-long: $(FULL)
	PATH="$(abspath $(BIN)):$$PATH" LUSC_LONG=1 $(BIN)/pytest -q -n auto tests/properties tests/fuzz \
	    tests/samples/test_wake.py

# The tests, with each dependency at the lower bound that pyproject.toml states.
test-oldest: $(OLDEST)/installed
	PATH="$(abspath $(OLDEST)/bin):$$PATH" $(OLDEST)/bin/pytest -q -n auto --dist loadfile $(TESTS)

lint: $(FULL)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python
	$(BIN)/lint-imports

bench: $(FULL)
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m benchmarks $(if $(DTLN),--dtln $(DTLN)) \
		$(if $(TFLITE),--models "$(TFLITE)") $(ROWS)

bench-large: $(FULL)
	$(BIN)/python -m benchmarks.large_model $(ROWS)

bench-mcu: $(FULL)
	$(BIN)/python -m benchmarks.mcu $(if $(TFLITE),--models "$(TFLITE)") $(ROWS)

firmware: $(CORE)
	$(BIN)/python -m samples.firmware.emulate

docs: $(CORE)
	$(BIN)/python docs/make_library.py

# Pins every dependency to the version that is installed.
constraints: $(FULL)
	$(BIN)/pip freeze --exclude-editable > constraints.txt

clean:
	rm -rf build $(VENV) $(OLDEST)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(CORE): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(FULL): pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ $(CORE)

$(OLDEST)/installed: pyproject.toml .ci/oldest.py
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/python .ci/oldest.py > $(OLDEST)/bounds.txt
	$(OLDEST)/bin/pip install --quiet --constraint $(OLDEST)/bounds.txt --editable '.[dev]'
	touch $@

include samples/models/models.mk
include samples/wake/wake.mk
