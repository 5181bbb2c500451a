package subprocess

import (
	"fmt"
	"os/exec"
	"syscall"
)

// watcherScript reads a process group's id, and kills the group when its input ends.
const watcherScript = `read -r group || exit; read -r _; kill -s KILL -- "-$group"`

// RunGroup runs a command in a session of its own, which the terminal's Ctrl-C doesn't reach. The
// command's process group is killed when it ends, and also if this process is killed first. That takes a shell.
func RunGroup(cmd *exec.Cmd) error {
	// The kernel closes the watcher's input however this process ends.
	watcher := exec.Command("sh", "-c", watcherScript)
	watcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := watcher.StdinPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return err
	}
	defer func() {
		_ = input.Close()
		_ = watcher.Wait() // it fails when nothing was left to kill
	}()

	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, pipeGrace
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return err
	}
	_, _ = fmt.Fprintln(input, cmd.Process.Pid) // the command's verdict counts even if the watcher is gone
	return cmd.Wait()
}
