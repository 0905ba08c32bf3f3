//go:build unix && !linux

package jobs

import (
	"os"
	"syscall"
)

// dieWithParent is a no-op on systems other than Linux, where only the guard kills the command.
func dieWithParent(*syscall.SysProcAttr) {}

func executable() (string, error) { return os.Executable() }
