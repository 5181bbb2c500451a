// Package operate tests what an operator counts on: several nodes, TLS, metrics,
// traces, limits, backups, and data that outlasts a release.
package operate
