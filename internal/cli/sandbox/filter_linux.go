//go:build amd64 || arm64

package sandbox

import (
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// What a filter answers.
const (
	allowed = unix.SECCOMP_RET_ALLOW
	refused = unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)
	// absent makes a program fall back on what it does with an older kernel.
	absent = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	// ignored reports success and does nothing.
	ignored = unix.SECCOMP_RET_ERRNO
)

// Where struct seccomp_data has the call's number, its architecture, and the low halves of two arguments.
const (
	atNumber = 0
	atArch   = 4
	atFirst  = 16
	atSecond = 24
)

// lastKnown is the newest call that the lists below were made with. A later one may do what they forbid.
const lastKnown = unix.SYS_REMOVEXATTRAT

var (
	// outside reaches what the user's other processes share, or makes calls that no filter sees.
	outside = []uint32{
		unix.SYS_IO_URING_SETUP, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_SYSLOG,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
		unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
	}
	// permissions changes who may use a file, which Landlock would allow for any of the user's
	// files. These calls are ignored, because a refusal fails tools that only copy or unpack.
	permissions = append([]uint32{
		unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT,
		unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
	}, olderPermissions...)
)

// filter gives the seccomp program of a confined command.
func filter(network bool) []bpf.Instruction {
	const socketType = 0xf // the rest of that argument is flags
	var families []uint32
	if network {
		families = []uint32{unix.AF_INET, unix.AF_INET6}
	}
	return slices.Concat(
		[]bpf.Instruction{
			// A 32-bit call has another number, and would pass the lists.
			load(atArch), bpf.JumpIf{Cond: bpf.JumpEqual, Val: auditArch, SkipTrue: 1}, answer(absent),
			load(atNumber), bpf.JumpIf{Cond: bpf.JumpGreaterThan, Val: lastKnown, SkipFalse: 1}, answer(absent),
		},
		answerFor(outside, absent),
		answerFor(permissions, ignored),
		allowOnly(unix.SYS_SOCKET, families, load(atFirst)),
		// A pair of datagram sockets could send to any other socket.
		allowOnly(unix.SYS_SOCKETPAIR, []uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, load(atSecond), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: socketType}),
		// Process 0 is the caller itself.
		allowOnly(unix.SYS_PRLIMIT64, []uint32{0}, load(atFirst)),
		[]bpf.Instruction{answer(allowed)},
	)
}

func load(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }

func answer(verdict uint32) bpf.Instruction { return bpf.RetConstant{Val: verdict} }

// answerFor gives the verdict if what was loaded last is among the values, and goes on otherwise.
func answerFor(values []uint32, verdict uint32) (program []bpf.Instruction) {
	for _, value := range values {
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipFalse: 1}, answer(verdict))
	}
	return program
}

// allowOnly refuses a call unless its argument is among the values. Other calls go on.
func allowOnly(call uint32, values []uint32, loadArgument ...bpf.Instruction) []bpf.Instruction {
	check := slices.Concat(loadArgument, answerFor(values, allowed), []bpf.Instruction{answer(refused)})
	return append([]bpf.Instruction{bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: uint8(len(check))}}, check...)
}

// install applies a program to the calling thread and to all that it starts.
func install(program []bpf.Instruction) error {
	raw, err := bpf.Assemble(program)
	if err != nil {
		return err
	}
	code := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		code[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	header := &unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(header))); errno != 0 {
		return errno
	}
	return nil
}
