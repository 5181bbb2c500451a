//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"math"
	"os"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// neededABI is the first version of Landlock that keeps a command from signalling other processes.
const neededABI = 6

func supported() error {
	switch abi, err := ll.LandlockGetABIVersion(); {
	case err != nil:
		return fmt.Errorf("the kernel has no Landlock, has it turned off, or a container hides it: %w", err)
	case abi < neededABI:
		return fmt.Errorf("the kernel has version %d of Landlock, and version %d (Linux 6.12) is needed", abi, neededABI)
	}
	return nil
}

// start restricts the calling thread and executes the program on it. Without a program, it returns.
func start(r request, args []string) error {
	if err := restrictFiles(r); err != nil {
		return fmt.Errorf("restricting files: %w", err)
	}
	// Landlock doesn't apply to files that are open already, such as those that the worker inherited.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("closing inherited files: %w", err)
	}
	// Even root doesn't get these back from exec, since Landlock has set no_new_privs.
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := install(filter(r.Network)); err != nil {
		return fmt.Errorf("installing the seccomp filter: %w", err)
	}
	if r.Program == "" {
		return nil
	}
	err := unix.Exec(r.Program, args, os.Environ())
	return fmt.Errorf("the sandbox can't run %s, or the interpreter that it names: %w", r.Program, err)
}

func restrictFiles(r request) error {
	rules := []landlock.Rule{landlock.RWFiles("/dev/null")}
	for _, path := range system {
		if rule, err := allow(path, false); err == nil { // no system has them all
			rules = append(rules, rule)
		}
	}
	if r.Program != "" {
		rules = append(rules, landlock.ROFiles(r.Program))
	}
	for write, paths := range map[bool][]string{false: r.Read, true: r.Write} {
		for _, path := range paths {
			rule, err := allow(path, write)
			if err != nil {
				return err
			}
			rules = append(rules, rule)
		}
	}
	// The network is left to the filter, which also covers the protocols that Landlock doesn't know.
	return landlock.Config{HandledAccessFS: landlock.V6.HandledAccessFS, Scoped: landlock.V6.Scoped}.Restrict(rules...)
}

func allow(path string, write bool) (landlock.Rule, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case write && info.IsDir():
		return landlock.RWDirs(path).WithRefer(), nil
	case write:
		return landlock.RWFiles(path).WithIoctlDev(), nil
	case info.IsDir():
		return landlock.RODirs(path), nil
	}
	return landlock.ROFiles(path), nil
}
