// Package faults is the seeded fault run: buyers pay fees and rewards while the
// facilitator misbehaves and the real process is killed, and what everyone saw is
// then checked against the facilitator's own ledger. The escrow and volume runs play
// rounds (round_test.go) against the simulator's ledger. See docs/contributing/fault-run.md.
package faults
