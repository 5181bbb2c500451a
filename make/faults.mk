SEED ?= 1
PAYMENTS ?= 100000

.PHONY: faults faults-escrow faults-volume

faults: ## Pay for 2,000 gigs through a faulty facilitator and 60 kills, from SEED
	go test ./e2e/faults -count=1 -v -timeout 20m -run '^TestFaultRun$$' -seed $(SEED) -gigs 2000 -kills 60

faults-escrow: ## Play 1,000 escrowed trades on the binary, with kills and a lagging chain RPC
	go test ./e2e/faults -count=1 -v -timeout 30m -run '^TestEscrowRun$$' -seed $(SEED) -escrow-rounds 5 -escrow-trades 200

faults-volume: ## Judge PAYMENTS faulted payments of all kinds against the simulator's ledger
	go test ./e2e/faults -count=1 -v -timeout 0 -run '^TestVolumeRun$$' -seed $(SEED) -payments $(PAYMENTS) -boards 4
