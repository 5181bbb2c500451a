//go:build !linux

package subprocess

import "os/exec"

// runAsDependent only runs the command, as this system can't tie its life to ours.
func runAsDependent(cmd *exec.Cmd) error { return cmd.Run() }
