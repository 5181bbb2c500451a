// Package evmtest runs a real EVM for a test: go-ethereum's simulated chain,
// posing as Base Sepolia, with a token of our own in the place of its USDC, and
// stand-ins for the escrow and its collector at their real addresses. With
// Node, it also runs the official x402 facilitator and client.
//
// A whole Ethereum node is slow to build twice, so the race detector's build
// leaves this package empty. Tests that use it carry the constraint !race.
package evmtest
