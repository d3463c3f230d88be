# Needs only Python 3.11 or later. Each target sets up its own virtual environment.
PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test lint docs benchmark

demo: $(VENV)/demo/installed
	$(VENV)/demo/bin/jaxglasso demo

test: $(VENV)/test/installed
	$(VENV)/test/bin/python -m pytest -n 2 --dist loadfile

lint: $(VENV)/test/installed
	$(VENV)/test/bin/ruff check .
	$(VENV)/test/bin/ruff format --check .
	$(VENV)/test/bin/pyright --pythonpath $(VENV)/test/bin/python
	$(VENV)/test/bin/lint-imports --no-cache
	$(VENV)/test/bin/python -m pytest --quiet tests/test_docstrings.py

# Always a full build, because an incremental one does not repeat the warnings of unchanged pages.
docs: $(VENV)/docs/installed
	rm -rf docs/_build docs/generated
	$(VENV)/docs/bin/sphinx-build --quiet --fail-on-warning docs docs/_build

benchmark: $(VENV)/benchmark/installed
	$(VENV)/benchmark/bin/python -m benchmarks $(ARGS)

EXTRAS_test = [test,lint]
EXTRAS_docs = [docs]
EXTRAS_benchmark = [cluster,peers]

$(VENV)/%/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable ".$(EXTRAS_$*)"
	touch $@
