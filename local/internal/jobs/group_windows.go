package jobs

import (
	"errors"
	"os/exec"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is a job object that kills its processes when its one handle closes,
// which Windows does however the worker dies.
type group struct {
	command *exec.Cmd
	close   func()
}

func startGroup(command *exec.Cmd) (Process, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &group{command: command, close: sync.OnceFunc(func() { _ = windows.CloseHandle(job) })}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		// A group of its own keeps Ctrl-C, which drains the worker, from the command.
		command.SysProcAttr = &windows.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
		err = command.Start()
	}
	if err != nil {
		g.close()
		return nil, err
	}
	var assignErr error
	err = command.Process.WithHandle(func(process uintptr) { assignErr = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	if err := errors.Join(err, assignErr); err != nil {
		return nil, errors.Join(err, command.Process.Kill(), g.Wait())
	}
	return g, nil
}

func (g *group) Wait() error {
	defer g.close()
	return waitFor(g.command)
}

// Terminate kills, since Windows has no signal that every program takes as a request to stop.
func (g *group) Terminate() { g.close() }
func (g *group) Kill()      { g.close() }

// KillAfter does nothing: there is no guard to act for a frozen worker.
func (g *group) KillAfter(time.Duration) {}

// Guard is not used on Windows.
func Guard() error { return errors.ErrUnsupported }
