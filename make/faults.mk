SEED ?= 1

.PHONY: faults

faults: ## Pay for 2,000 gigs through a faulty facilitator and 60 kills, from SEED
	go test ./e2e/faults -count=1 -v -timeout 20m -run '^TestFaultRun$$' -seed $(SEED) -gigs 2000 -kills 60
