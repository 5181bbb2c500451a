CONTRACTS := internal/testing/evmtest/contracts internal/x402/chain/contracts

.PHONY: contracts evm

contracts: e2e/interop/node_modules ## Compile the Solidity contracts (needs Node 20)
	for dir in $(CONTRACTS); do node e2e/interop/compile.js $$dir $$dir || exit 1; done

evm: e2e/interop/node_modules ## Check the compiled contracts, and pay on a simulated chain (needs Node 20)
	rm -rf .build/contracts
	for dir in $(CONTRACTS); do \
		node e2e/interop/compile.js $$dir .build/contracts/$$dir || exit 1; \
		diff -rq -x '*.sol' .build/contracts/$$dir $$dir || { echo 'Run make contracts.'; exit 1; }; \
	done
	EVMTEST_REQUIRE_NODE=1 go test ./e2e/evm
