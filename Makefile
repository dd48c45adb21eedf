PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --quiet --disable-pip-version-check --no-deps
LOCK := uv pip compile --python-version 3.10 --universal --generate-hashes --no-header --no-annotate --quiet \
    setup.py requirements/build.in --extra ros

# The ROS wheels set this in their own environment, where it would stop ours from finding its libraries.
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE

.PHONY: setup demo test lint docs bench lock

setup: $(VENV)/installed
	@$(BIN)/sim-nodes warm

demo: $(VENV)/installed
	@$(BIN)/sim-nodes demo

test: $(VENV)/installed-dev setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed
	@$(BIN)/python docs/make_tables.py

bench: $(VENV)/installed-dev $(VENV)/installed-bench setup
	@$(BIN)/python benchmarks/run.py $(ONLY) $(if $(WRITE),--write)

# Each lock holds to the versions of the one before it. PyTorch is in none, since its build depends on the machine.
lock:
	$(LOCK) requirements/tools.in --extra dask --extra gym --extra jax --extra view --extra test -o requirements/lock-dev.txt
	$(LOCK) -c requirements/lock-dev.txt -o requirements/lock.txt
	$(LOCK) -c requirements/lock-dev.txt --extra bench -o requirements/lock-bench.txt

$(VENV)/installed-%: requirements/lock-%.txt $(VENV)/installed
	@echo "Installing $< into $(VENV)"
	@$(INSTALL) --no-compile --require-hashes --requirement $<
	@touch $@

$(VENV)/installed: requirements/lock.txt setup.py
	@$(PYTHON) requirements/check_system.py
	@echo "Installing the locked dependencies into $(VENV) (about a minute)"
	@test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(INSTALL) --require-hashes --requirement requirements/lock.txt
	@$(INSTALL) --no-build-isolation --use-pep517 --editable .
	@$(BIN)/python -m compileall -q sim_nodes
	@touch $@
