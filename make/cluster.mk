SEED ?= 1

.PHONY: cluster postgres

cluster: ## Load three nodes with gigs and then with sales, while they, PostgreSQL and NATS fail, from SEED (needs SeaweedFS)
	AUTOMATA_TEST_REQUIRE_POSTGRES=1 AUTOMATA_TEST_REQUIRE_S3=1 \
		go test ./e2e/cluster -count=1 -v -timeout 30m -run '^Test(Cluster|Sales)Run$$' -seed $(SEED) -rounds 8 -sales

# The store is mostly tested through the server, so these are its suite for both engines.
postgres: ## Run the suites that store things on PostgreSQL, with a tunnel's parties on two nodes
	AUTOMATA_TEST_SKIP_BINARY=1 go run ./internal/tools/withpostgres go test -skip '/rest|PrivateContent' ./a2a ./e2e/board ./e2e/hub ./e2e/market ./e2e/moderation ./e2e/quotes ./e2e/sales ./internal/store ./tunnel
