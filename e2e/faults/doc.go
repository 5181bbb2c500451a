// Package faults is the seeded fault run: buyers pay the real process while its
// facilitator misbehaves and it is killed, and what everyone saw is then checked
// against the facilitator's own ledger. See docs/fault-run.md.
package faults
