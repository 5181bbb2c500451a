//go:build amd64 || arm64

package sandbox

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// TestMain lets the test binary be a command that connects to a listener.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "dial" {
		if _, err := net.Dial(os.Args[2], os.Args[3]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needSandbox(t *testing.T) {
	t.Helper()
	if lack := supported(); lack != nil {
		if (Policy{}).Check() == nil {
			t.Fatalf("the check passed although %v", lack)
		}
		t.Skipf("this machine can't confine a command: %v", lack)
	}
}

// run confines the command, unless there is no policy.
func run(p *Policy, dir string, args ...string) (string, error) {
	cmd := exec.Command(args[0], args[1:]...)
	if cmd.Dir = dir; p != nil {
		p.Confine(cmd)
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// folders makes one that is private, one to read and one to write, each with a file.
func folders(t *testing.T) (dir string, p *Policy) {
	t.Helper()
	dir = t.TempDir()
	for _, name := range []string{"private", "read", "write"} {
		check(t, os.Mkdir(filepath.Join(dir, name), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, name, "file"), []byte(name), 0o600))
	}
	return dir, &Policy{Read: []string{filepath.Join(dir, "read")}, Write: []string{filepath.Join(dir, "write")}}
}

func TestOrdinaryToolsWorkInTheGrantedFolders(t *testing.T) {
	needSandbox(t)
	dir, p := folders(t)
	out, err := run(p, dir, "sh", "-ec", `cp -p read/file write/copy; cd write; mkdir sub; mv copy sub; gzip sub/copy
		tar cf all.tar sub; rm -r sub; tar xf all.tar; gunzip <sub/copy.gz | tr a-z A-Z >/dev/stdout 2>/dev/null`)
	if out != "READ" || err != nil {
		t.Errorf("%q, %v", out, err)
	}
}

func TestWhatIsNotGrantedIsRefused(t *testing.T) {
	needSandbox(t)
	other := exec.CommandContext(t.Context(), "sleep", "600")
	check(t, other.Start())
	t.Cleanup(func() { _ = other.Wait() })
	for _, script := range []string{
		"cat private/file", "ls private", "echo x >private/new", "rm private/file", "truncate -s 0 private/file",
		"echo x >read/file", "mv read/file write/moved", "ln private/file write/link", "ln -s ../private/file write/link && cat write/link",
		"cat /proc/$0/environ", "cat /proc/$0/cmdline", "kill -0 $0", "prlimit --pid $0 --core=0",
	} {
		dir, p := folders(t)
		if out, err := run(p, dir, "sh", "-c", script, strconv.Itoa(other.Process.Pid)); err == nil {
			t.Errorf("%s succeeded: %q", script, out)
		}
		dir, _ = folders(t)
		if out, err := run(nil, dir, "sh", "-c", script, strconv.Itoa(other.Process.Pid)); err != nil {
			t.Errorf("%s fails without a sandbox too: %s", script, out)
		}
	}
}

func TestACommandChangesNoModeAndHasNoCapabilityOrInheritedFile(t *testing.T) {
	needSandbox(t)
	dir, p := folders(t)
	private, err := os.Open(filepath.Join(dir, "private", "file"))
	check(t, err)
	defer private.Close()
	p.Read = append(p.Read, "/proc")
	cmd := exec.Command("sh", "-c", `chmod 644 "$0"; grep CapPrm /proc/self/status; cat <&3`, private.Name())
	cmd.ExtraFiles = []*os.File{private}
	p.Confine(cmd)
	if out, _ := cmd.Output(); string(out) != "CapPrm:\t0000000000000000\n" {
		t.Errorf("the command printed %q", out)
	}
	info, err := private.Stat()
	if check(t, err); info.Mode() != 0o600 {
		t.Errorf("the file's mode is now %v", info.Mode())
	}
}

func TestOnlyTheNetworkGrantOpensSocketsAndNeverUnixOnes(t *testing.T) {
	needSandbox(t)
	dir, p := folders(t)
	t.Chdir(dir)
	datagrams, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(t, err)
	defer datagrams.Close()
	addresses := []net.Addr{datagrams.LocalAddr()}
	for _, at := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", "write/socket"}, {"unix", "@" + filepath.Base(filepath.Dir(dir))}} {
		listener, err := net.Listen(at[0], at[1])
		check(t, err)
		defer listener.Close()
		addresses = append(addresses, listener.Addr())
	}
	self, err := os.Executable()
	check(t, err)
	for _, to := range addresses {
		for _, p.Network = range []bool{false, true} {
			out, err := run(p, dir, self, "dial", to.Network(), to.String())
			if want := p.Network && to.Network() != "unix"; want != (err == nil) || !want && !strings.Contains(out, "permission denied") {
				t.Errorf("%s %s, with Network %v: %v: %s", to.Network(), to, p.Network, err, out)
			}
		}
	}
}

func TestTheFilterAnswersCallsThatNoToolHereMakes(t *testing.T) {
	vm, err := bpf.NewVM(filter(true))
	check(t, err)
	for name, tc := range map[string]struct{ arch, call, first, second, want uint32 }{
		"a read":          {auditArch, unix.SYS_READ, 0, 0, allowed},
		"a 32-bit call":   {unix.AUDIT_ARCH_I386, unix.SYS_READ, 0, 0, absent},
		"an x32 call":     {auditArch, 1<<30 | unix.SYS_SOCKET, 0, 0, absent},
		"io_uring":        {auditArch, unix.SYS_IO_URING_SETUP, 0, 0, absent},
		"a vsock":         {auditArch, unix.SYS_SOCKET, unix.AF_VSOCK, 0, refused},
		"a stream pair":   {auditArch, unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_STREAM | unix.SOCK_CLOEXEC, allowed},
		"a datagram pair": {auditArch, unix.SYS_SOCKETPAIR, unix.AF_UNIX, unix.SOCK_DGRAM | unix.SOCK_CLOEXEC, refused},
	} {
		// The library's machine reads words as a network sends them.
		data := make([]byte, 64)
		for at, value := range map[int]uint32{atArch: tc.arch, atNumber: tc.call, atFirst: tc.first, atSecond: tc.second} {
			binary.BigEndian.PutUint32(data[at:], value)
		}
		if got, err := vm.Run(data); uint32(got) != tc.want || err != nil {
			t.Errorf("%s: %#x, %v", name, got, err)
		}
	}
}

func TestCheckNamesWhatTheKernelLacks(t *testing.T) {
	needSandbox(t)
	check(t, Policy{}.Check())
	for call, cause := range map[uint32]string{unix.SYS_LANDLOCK_CREATE_RULESET: "no Landlock", unix.SYS_SECCOMP: "seccomp"} {
		result := make(chan error)
		go func() {
			runtime.LockOSThread() // never unlocked, so the thread ends with its filter
			err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
			if err == nil {
				err = install(slices.Concat([]bpf.Instruction{load(atNumber)}, answerFor([]uint32{call}, absent), []bpf.Instruction{answer(allowed)}))
			}
			if err == nil {
				err = Policy{}.Check()
			}
			result <- err
		}()
		if err := <-result; err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func TestExposesSeesThroughLinks(t *testing.T) {
	dir, p := folders(t)
	check(t, os.Symlink("read", filepath.Join(dir, "link")))
	for path, want := range map[string]string{"read": p.Read[0], "link/not/yet": p.Read[0], "write/file": p.Write[0], "reader": "", "private/file": ""} {
		if got := p.Exposes(filepath.Join(dir, path)); got != want {
			t.Errorf("%s is exposed by %q, want %q", path, got, want)
		}
	}
}
