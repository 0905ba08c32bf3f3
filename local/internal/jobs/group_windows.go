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
	job     windows.Handle
	command *exec.Cmd
	end     func()
}

// newGroup returns an empty job object.
func newGroup() (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &group{job: job, end: sync.OnceFunc(func() { _ = windows.CloseHandle(job) })}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		g.end()
		return nil, err
	}
	return g, nil
}

func (g *group) start(command *exec.Cmd) error {
	g.command = command
	// In a process group of its own, the command does not get the Ctrl-C that stops the worker gracefully.
	command.SysProcAttr = &windows.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := command.Start(); err != nil {
		return err
	}
	var assignErr error
	err := command.Process.WithHandle(func(process uintptr) { assignErr = windows.AssignProcessToJobObject(g.job, windows.Handle(process)) })
	if err := errors.Join(err, assignErr); err != nil {
		return errors.Join(err, command.Process.Kill(), g.Wait())
	}
	return nil
}

func (g *group) Wait() error {
	defer g.end()
	return waitFor(g.command)
}

// Terminate kills, since Windows has no signal that every program takes as a request to stop.
func (g *group) Terminate() { g.end() }
func (g *group) Kill()      { g.end() }

// KillAfter does nothing: there is no guard to act for a frozen worker.
func (g *group) KillAfter(time.Duration) {}

// Guard is not used on Windows.
func Guard() error { return errors.ErrUnsupported }
