PY_ENV := $(CURDIR)/.build/python
PY := $(PY_ENV)/bin/python
PY_MODELS := sdk/python/src/automata_board/models.py
PY_GENERATOR := sdk/python/generator

.PHONY: sdk-python sdk-python-types

# The tests and the actor import the installed wheel, never the checkout.
sdk-python: $(PY) $(PY_GENERATOR)/node_modules ## Check, build and test the Python SDK (needs micromamba and Node 20)
	node $(PY_GENERATOR)/generate.js | diff $(PY_MODELS) - || { echo 'Run make sdk-python-types.'; exit 1; }
	cd sdk/python && $(PY) -m ruff check --no-cache && $(PY) -m ruff format --no-cache --diff
	cd sdk/python && $(PY) -m mypy --cache-dir $(CURDIR)/.build/mypy
	rm -rf .build/python-dist
	cd sdk/python && $(PY) -m hatchling build -t wheel -d $(CURDIR)/.build/python-dist
	$(PY) -m pip install -q --no-index --no-deps --force-reinstall --root-user-action ignore .build/python-dist/*.whl
	printf '#!/bin/sh\nexec "%s" "%s" "$$@"\n' '$(PY)' '$(CURDIR)/sdk/python/tests/actor.py' >.build/python-actor
	chmod +x .build/python-actor
	go build -o .build/automata ./cmd/automata
	cd sdk/python && AUTOMATA_BINARY=$(CURDIR)/.build/automata $(PY) -m pytest -q -p no:cacheprovider

sdk-python-types: $(PY_GENERATOR)/node_modules ## Rebuild the Python SDK's models from the OpenAPI document
	node $(PY_GENERATOR)/generate.js >$(PY_MODELS)

$(PY):
	micromamba create -y -q -p $(PY_ENV) -c conda-forge python=3.12 pip httpx=0.28 pydantic=2 eth-account=0.13 \
		pytest=9 mypy=1.20 ruff=0.16 hatchling

$(PY_GENERATOR)/node_modules: $(PY_GENERATOR)/package-lock.json
	cd $(PY_GENERATOR) && npm ci --no-audit --no-fund
	touch $@
