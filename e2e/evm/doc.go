// Package evm tests payments on a real EVM, with the official x402 facilitator and client.
// `make evm` runs it.
package evm
