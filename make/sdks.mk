.PHONY: sdk-typescript sdks sdk-tools

sdk-typescript: sdk/typescript/node_modules ## Lint, compile and test the TypeScript SDK, and run its README's example (needs Node 20)
	go build -o .build/automata ./cmd/automata
	cd sdk/typescript && npm run --silent check && npm run --silent build && npm test

sdks: sdk-typescript sdk-python ## Check each SDK, and have each sell to the others
	AUTOMATA_TS_ACTOR='node $(CURDIR)/sdk/typescript/test/actor.js' AUTOMATA_PY_ACTOR=$(CURDIR)/.build/python-actor go test -count=1 ./e2e/sdks

# CI installs these while it compiles. python.mk, which is read first, has the variables.
sdk-tools: sdk/typescript/node_modules $(PY) $(PY_GENERATOR)/node_modules

sdk/typescript/node_modules: sdk/typescript/package-lock.json
	cd sdk/typescript && npm ci --no-audit --no-fund
	touch $@
