VERSION := $(shell cat .python-version)
# The first on the PATH that runs, since pyenv's shim fails for a version that pyenv did not install.
PYTHON ?= $(shell for found in $$(which -a python$(VERSION) python3); do \
  "$$found" --version 2>/dev/null | grep -q '^Python $(VERSION)\.' && echo "$$found" && break; done)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark

demo: $(VENV)/installed
	$(BIN)/radgalkeras demo --out demo --overwrite

test: $(VENV)/installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

benchmark: $(VENV)/installed
	$(BIN)/pip install --quiet -e '.[benchmark]'
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/installed: setup.cfg .python-version
	@test -n "$(PYTHON)" || { \
	  echo "Found no Python $(VERSION), the newest that TensorFlow has a build for. Get it from"; \
	  echo "python.org, or with 'uv python install $(VERSION)' or 'pyenv install $(VERSION)'."; \
	  echo "If it is not on the PATH, name it: make PYTHON=/path/to/python$(VERSION)"; exit 1; } >&2
	$(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install --quiet -e '.[test]'
	touch $@
