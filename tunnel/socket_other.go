//go:build !unix

package tunnel

import "syscall"

// writeNow leaves everything to a blocking write, since Go's sockets have no other kind here.
func writeNow(syscall.RawConn, []byte) int { return 0 }

// readNow leaves everything to a blocking read, for the same reason.
func readNow(syscall.RawConn, []byte) int { return 0 }
