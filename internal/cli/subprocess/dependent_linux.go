package subprocess

import (
	"os/exec"
	"runtime"
	"syscall"
)

// runAsDependent runs a command that the kernel kills if this process dies first.
func runAsDependent(cmd *exec.Cmd) error {
	// The signal comes when the thread that started the command ends, so that thread is kept.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	return cmd.Run()
}
