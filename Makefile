PYTHON ?= python3
VENV ?= .venv
INSTALL = $(VENV)/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint constraints

# Options go in ARGS: make run ARGS="--port 8080"
run: $(VENV)/.run
	@exec $(VENV)/bin/facemend serve $(ARGS)

test: $(VENV)/.test $(VENV)-compreface/.test
	$(VENV)/bin/pytest $(ARGS)

lint: $(VENV)/.test
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Facemend needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.run: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	@echo "Installing Facemend in $(VENV). The first time takes a minute or two."
	$(INSTALL) --editable '.[heic,postgres,s3]'
	@touch $@

$(VENV)/.test: $(VENV)/.run
	$(INSTALL) --editable '.[dev]'
	@touch $@

# CompreFace's own client needs an old urllib3, so the compatibility test runs it in an environment of its own.
$(VENV)-compreface/.test:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check compreface-sdk==0.6.0 'urllib3<2'
	@touch $@

# Pin the newest versions that pyproject.toml allows. Needs uv. PyTorch is left to the machine that trains.
constraints:
	uv pip compile --quiet --upgrade --python-version 3.11 --extra dev --no-annotate --output-file constraints.txt \
		--custom-compile-command "make constraints" pyproject.toml
