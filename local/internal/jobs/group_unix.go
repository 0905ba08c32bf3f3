//go:build unix

package jobs

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// group is a process group that holds a command and, as its leader, a guard: a
// copy of this program that kills the group when its pipe from the worker closes.
// The kernel closes that pipe however the worker dies.
type group struct {
	command, guard *exec.Cmd
	orders         io.WriteCloser

	mu sync.Mutex
	// ended is set before the guard is reaped, because the group's id can then be reused.
	ended bool
}

// newGroup returns a group that holds only its guard.
func newGroup() (*group, error) {
	g := &group{}
	if err := g.startGuard(); err != nil {
		return nil, fmt.Errorf("start the job's guard: %w", err)
	}
	return g, nil
}

func (g *group) start(command *exec.Cmd) error {
	g.command = command
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.guard.Process.Pid}
	dieWithParent(command.SysProcAttr)
	return command.Start()
}

func (g *group) startGuard() error {
	self, err := executable()
	if err != nil {
		return err
	}
	g.guard = exec.Command(self, GuardCommand)
	g.guard.Args[0] = "dibsq"
	g.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if g.orders, err = g.guard.StdinPipe(); err != nil {
		return err
	}
	ready, err := g.guard.StdoutPipe()
	if err != nil {
		return err
	}
	if err := g.guard.Start(); err != nil {
		return err
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		g.end()
		return err
	}
	return nil
}

func (g *group) Wait() error {
	defer g.end()
	return waitFor(g.command)
}

func (g *group) Terminate() { g.signal(syscall.SIGTERM) }
func (g *group) Kill()      { g.signal(syscall.SIGKILL) }

func (g *group) KillAfter(d time.Duration) {
	_, _ = fmt.Fprintln(g.orders, int64(d)) // fails only once the guard is dead
}

func (g *group) signal(s syscall.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.ended {
		_ = syscall.Kill(-g.guard.Process.Pid, s) // fails only once all are dead
	}
}

// end also kills any process that the command left running, since no lease would cover it.
func (g *group) end() {
	g.Kill()
	g.mu.Lock()
	g.ended = true
	g.mu.Unlock()
	_ = g.guard.Wait() // its error only says that it was killed
}

// Guard reads durations from its standard input, each of which restarts a timer.
// It kills its own process group when the timer fires or the input ends.
func Guard() error {
	if syscall.Getpgrp() != os.Getpid() || len(os.Args) != 2 {
		return errors.New("only `dibsq work` starts this command")
	}
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	killGroup := func() { _ = syscall.Kill(0, syscall.SIGKILL) }
	defer killGroup()

	deadline := time.AfterFunc(math.MaxInt64, killGroup)
	fmt.Println() // tells the worker that a signal to the group no longer ends the guard
	for {
		var nanoseconds int64
		if _, err := fmt.Scanln(&nanoseconds); err != nil {
			return err
		}
		deadline.Reset(time.Duration(nanoseconds))
	}
}
