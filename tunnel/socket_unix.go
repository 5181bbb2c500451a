//go:build unix

package tunnel

import "syscall"

// writeNow writes as much of p as the kernel takes at once. An error is left for
// the blocking write of the rest to find.
func writeNow(conn syscall.RawConn, p []byte) (n int) {
	_ = conn.Write(func(fd uintptr) bool {
		n, _ = syscall.Write(int(fd), p)
		return true
	})
	return max(n, 0)
}

// readNow reads what has arrived, without waiting for more. The connection's end
// is left for the next blocking read to find.
func readNow(conn syscall.RawConn, p []byte) (n int) {
	_ = conn.Read(func(fd uintptr) bool {
		n, _ = syscall.Read(int(fd), p)
		return true
	})
	return max(n, 0)
}
