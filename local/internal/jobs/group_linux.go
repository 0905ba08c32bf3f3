package jobs

import "syscall"

// thisProgram names the running program even after an upgrade has replaced its file.
const thisProgram = "/proc/self/exe"

func executable() (string, error) { return thisProgram, nil }

// dieWithParent has the kernel kill the command even if the guard is killed along with the worker.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
