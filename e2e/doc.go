// Package e2e tests the board from outside, against its contract. A scenario is
// written once with the generated clients and runs over both gRPC and REST, where
// every reply is also checked against the served OpenAPI document.
package e2e
