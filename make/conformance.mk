.PHONY: conformance

conformance: e2e/interop/node_modules ## Run the official MCP conformance suite on both endpoints (needs Node 22)
	go build -o .build/automata ./cmd/automata
	node --test --test-reporter=spec e2e/interop/conformance/mcp.test.js
