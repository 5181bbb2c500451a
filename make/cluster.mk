SEED ?= 1

.PHONY: cluster

cluster: ## Load three nodes while they, PostgreSQL and NATS fail 40 times, from SEED
	AUTOMATA_TEST_REQUIRE_POSTGRES=1 go test ./e2e/cluster -count=1 -v -timeout 20m -run '^TestClusterRun$$' -seed $(SEED) -rounds 8
