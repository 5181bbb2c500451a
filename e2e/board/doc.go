// Package board tests gigs, grants, tunnels and the posting fee from outside, against
// the board's contract. A scenario is written once with the generated clients and runs over
// both gRPC and REST, where every reply is also checked against the served OpenAPI document.
package board
