SEED ?= 1

.PHONY: cluster postgres

cluster: ## Load three nodes while they, PostgreSQL and NATS fail 40 times, from SEED
	AUTOMATA_TEST_REQUIRE_POSTGRES=1 go test ./e2e/cluster -count=1 -v -timeout 20m -run '^TestClusterRun$$' -seed $(SEED) -rounds 8

# The store is mostly tested through the server, so these are its suite for both engines.
postgres: ## Run the suites that store things on PostgreSQL, with a tunnel's parties on two nodes
	AUTOMATA_TEST_SKIP_BINARY=1 go run ./internal/tools/withpostgres go test -skip '/rest|PrivateContent' ./a2a ./e2e/board ./e2e/hub ./e2e/market ./e2e/moderation ./e2e/quotes ./e2e/sales ./internal/store ./tunnel
