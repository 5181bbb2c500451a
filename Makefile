PKGS ?= ./...
BENCH ?= .

BUF ?= go tool -modfile=tools/go.mod buf
LINTER ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

.DEFAULT_GOAL := help
.PHONY: help generate lint lint-proto test race race-binary interop bench verify protodeps

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

generate: protodeps ## Format proto/ and rebuild gen/ from it
	$(BUF) format -w proto
	$(BUF) lint proto
	rm -rf .build/openapi
	$(BUF) generate
	$(BUF) build proto --exclude-imports --as-file-descriptor-set -o gen/spec/descriptors.binpb
	go run ./internal/tools/comments gen/spec/descriptors.binpb
	go run ./internal/tools/openapi .build/openapi gen/spec/openapi.json

# The linter's cache holds absolute paths. Shared with a checkout that has since been deleted, it
# makes the linter report generated files, so each checkout has its own.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.build/lint-cache
lint: ## Run go vet and golangci-lint on PKGS
	go vet $(PKGS)
	$(LINTER) run $(PKGS)

lint-proto: protodeps ## Check the protos' style, and that they break no client of any release
	$(BUF) lint proto
	$(BUF) format --diff --exit-code proto
	for release in proto/baselines/*.binpb; do $(BUF) breaking proto --against $$release --exclude-imports || exit 1; done

test: ## Run the Go tests of PKGS
	go test $(PKGS)

# SQLite is translated C that shares no Go memory, and watching it takes minutes. Its driver
# stays watched: it uses sync.Map, and an unwatched copy of that gives false reports.
UNWATCHED := -l -dwarf=false -c=1 -race=false -d=checkptr=0
# The flags are in GOFLAGS so that the binary, which some tests build, is watched too.
WATCHED := GOFLAGS="$$GOFLAGS -race '-gcflags=modernc.org/...=$(UNWATCHED)' '-gcflags=modernc.org/sqlite=-l -d=checkptr=0'"
race: ## Run them under the race detector
	$(WATCHED) go test -vet=off $(FLAGS) $(PKGS)

race-binary:
	$(WATCHED) go build -o .build/automata-race ./cmd/automata

interop: e2e/interop/node_modules ## Drive the binary with the official npm clients (needs Node 20)
	go build -o .build/automata ./cmd/automata
	cd e2e/interop && npm run --silent check && npm test

bench: ## Run the benchmarks of PKGS that match BENCH
	go test -run '^$$' -bench '$(BENCH)' -benchmem $(PKGS)

# gen/automata is rebuilt from nothing, so that the code of a deleted proto shows too.
verify: protodeps ## Regenerate, and fail if gen/ was out of date
	rm -rf .build/gen && cp -R gen .build/gen && rm -rf gen/automata
	$(MAKE) --no-print-directory generate || { cp -R .build/gen/automata gen; exit 1; }
	diff -r .build/gen gen

protodeps:
	go run ./internal/tools/protodeps .build/protodeps

e2e/interop/node_modules: e2e/interop/package-lock.json
	cd e2e/interop && npm ci --no-audit --no-fund
	touch $@

include $(wildcard make/*.mk)
