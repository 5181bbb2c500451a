// Package sandbox confines a command on Linux: Landlock decides which files it may
// open, and a seccomp filter refuses sockets and the other calls that Landlock doesn't cover.
// It sets no limit on memory, CPU or disk.
//
// Go can't run code between fork and exec. So a confined command starts as this same
// program under another name, which restricts itself and then executes the command.
package sandbox

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// starterName is the name under which this program restricts itself.
const starterName = "automata-sandbox"

// system is what programs read in order to run. Most of /etc is left out, as it may hold secrets.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/localtime", "/etc/timezone", "/etc/locale.alias",
	"/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/os-release", "/etc/fonts", "/etc/mime.types", "/etc/magic",
	"/etc/hosts", "/etc/host.conf", "/etc/resolv.conf", "/etc/gai.conf", "/etc/services", "/etc/protocols",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/tls/openssl.cnf",
	"/etc/pki/ca-trust", "/etc/ca-certificates", "/etc/crypto-policies",
	"/dev/zero", "/dev/random", "/dev/urandom", "/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu",
}

// Policy is what a command may use beside the system's programs.
type Policy struct {
	// Read and Write are files and folders. What may be written may also be read.
	Read, Write []string
	// Network allows IPv4 and IPv6 sockets. Unix sockets are never allowed.
	Network bool
}

// request is what the starter is told. With no Program, it only tries the restrictions.
type request struct {
	Policy
	Program string
}

// Check tries the policy, and gives the cause if this machine can't enforce it.
func (p Policy) Check() error {
	if err := supported(); err != nil {
		return err
	}
	trial := &exec.Cmd{Env: []string{}}
	p.Confine(trial)
	if said, err := trial.CombinedOutput(); err != nil {
		return fmt.Errorf("%s (%w)", bytes.TrimSpace(said), err)
	}
	return nil
}

// Confine makes a command run under the policy. It may also read its own program.
func (p Policy) Confine(cmd *exec.Cmd) {
	encoded, _ := json.Marshal(request{p, cmd.Path}) // strings and a bool can't fail
	cmd.Path, cmd.Args = "/proc/self/exe", append([]string{starterName, string(encoded)}, cmd.Args...)
}

// Exposes gives the file or folder through which a command could read path, or "".
func (p Policy) Exposes(path string) string {
	path = resolve(path)
	for _, granted := range slices.Concat(p.Read, p.Write, system) {
		if inside(path, resolve(granted)) {
			return granted
		}
	}
	return ""
}

// GrantInside gives a granted file or folder that lies in dir, or "".
func (p Policy) GrantInside(dir string) string {
	dir = resolve(dir)
	for _, granted := range slices.Concat(p.Read, p.Write) {
		if inside(resolve(granted), dir) {
			return granted
		}
	}
	return ""
}

func inside(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// resolve follows the links in as much of a path as exists.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// The starter runs here, so that it skips the rest of the program's start, and has the main thread.
func init() {
	if len(os.Args) < 2 || os.Args[0] != starterName {
		return
	}
	var r request
	err := json.Unmarshal([]byte(os.Args[1]), &r)
	if err == nil {
		err = start(r, os.Args[2:])
	}
	if err != nil {
		const cannotExecute = 126 // as shells report it
		fmt.Fprintln(os.Stderr, err)
		os.Exit(cannotExecute)
	}
	os.Exit(0)
}
