PYTHON ?= python3
BIN := .venv/bin
# `cpu` takes PyTorch without its CUDA libraries.
TORCH ?=
# Compiled once here, PyTorch imports in a third of the time.
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --constraints constraints.txt \
	$(if $(TORCH),--torch-backend $(TORCH))

.PHONY: run test lint format bench constraints

run: .venv/installed
	$(BIN)/protoloupe serve $(ARGS)

# Two single-threaded processes, since much of the time goes on imports that use one core.
test: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff format
	$(BIN)/ruff check --fix

bench: .venv/installed
	$(BIN)/python -m bench.reference_task $(ARGS)

constraints: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --group dev --universal --upgrade --quiet \
		--no-header --no-annotate --output-file constraints.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15))' || \
		{ echo "Protoloupe needs Python 3.15. Name it like this: make PYTHON=python3.15"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	@[ -n "$(TORCH)" ] || [ "$$(uname)" != Linux ] || command -v nvidia-smi >/dev/null || \
		echo "No NVIDIA GPU was found. To skip 3 GB of CUDA libraries, press Ctrl-C and add TORCH=cpu."
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --group dev
	touch $@
