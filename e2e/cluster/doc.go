// Package cluster tests real processes on PostgreSQL and NATS while they, the
// database and the bus fail: a seeded run whose history is checked, and single
// outages and drains. See docs/contributing/cluster-run.md.
package cluster
