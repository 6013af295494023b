PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

.PHONY: run test lint notebooks benchmarks

run: .venv/.run
	$(BIN)/afterfold run

test: .venv/.dev
	$(BIN)/pytest -q -n auto --dist loadscope

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

notebooks: .venv/.notebooks
	$(BIN)/jupyter lab notebooks

benchmarks: .venv/.dev
	$(BIN)/pytest benchmarks -m '' --benchmark-columns=min,median,max,rounds

# onnxruntime has no wheels for Python 3.15, nor for 3.14 on an Intel Mac.
IS_SUPPORTED := import platform, sys; \
	is_intel_mac = (sys.platform, platform.machine()) == ("darwin", "x86_64"); \
	sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13 if is_intel_mac else 14))

$(BIN)/uv:
	@if $(PYTHON) -c '$(IS_SUPPORTED)'; then $(PYTHON) -m venv .venv; else \
		echo "$$($(PYTHON) -V) is unsupported here. uv will find or download Python 3.11 to 3.13." && \
		$(PYTHON) -m venv .venv/bootstrap && \
		.venv/bootstrap/bin/pip install --quiet uv && \
		.venv/bootstrap/bin/uv venv --quiet --seed --allow-existing --python '>=3.11,<3.14' .venv && \
		rm -r .venv/bootstrap; fi
	$(BIN)/pip install --quiet uv

.venv/.run: pyproject.toml | $(BIN)/uv
	@echo "Installing afterfold and its libraries into .venv (about 550 MB)."
	$(INSTALL) -e .
	@touch $@

.venv/.dev .venv/.notebooks: .venv/.%: .venv/.run
	$(INSTALL) -e '.[$*]'
	@touch $@
