.PHONY: release

# The data's format is the release's number.
RELEASE := $(shell sed -n 's/^const DataFormat = //p' internal/release/release.go)
RELEASE_TESTS := ./e2e/access ./e2e/upgrade ./internal/release

release: export AUTOMATA_TEST_REQUIRE_POSTGRES = 1
release: export AUTOMATA_TEST_BINARY = $(CURDIR)/.build/automata
release: protodeps ## Record this release's data, protos and Go API, for later releases to keep (needs Linux and pg_dump)
	go build -o .build/automata ./cmd/automata
	$(BUF) build proto --exclude-source-info -o proto/baselines/$(RELEASE).binpb
	go test $(RELEASE_TESTS) -count=1 -run '^TestWriteRelease$$' -release $(RELEASE)
	go test $(RELEASE_TESTS) -count=1 -run 'Release|Upgrade'
