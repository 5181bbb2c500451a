// Package soak runs the real binary for a long time under a memory cap, with
// good clients beside abusive ones.
package soak
