CONTRACTS := internal/evmtest/contracts

.PHONY: contracts evm

contracts: e2e/interop/node_modules ## Compile the test contracts (needs Node 20)
	node e2e/interop/compile.js $(CONTRACTS) $(CONTRACTS)

evm: e2e/interop/node_modules ## Check the compiled contracts, and pay on a simulated chain (needs Node 20)
	rm -rf .build/contracts
	node e2e/interop/compile.js $(CONTRACTS) .build/contracts
	diff -rq -x '*.sol' .build/contracts $(CONTRACTS) || { echo 'Run make contracts.'; exit 1; }
	EVMTEST_REQUIRE_NODE=1 go test ./e2e/evm
