//go:build unix && !linux

package jobs

import (
	"os"
	"syscall"
)

// dieWithParent is left to the guard on systems other than Linux.
func dieWithParent(*syscall.SysProcAttr) {}

func executable() (string, error) { return os.Executable() }
