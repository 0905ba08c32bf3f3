package jobs

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// ActAsInit does nothing unless this is process 1, as it is in most containers.
//
// Process 1 inherits every orphan, and must reap them or they pile up as zombies.
// Reaping inside the worker would steal the exit statuses that os/exec waits for.
// So process 1 runs the worker as its child, passes signals on to it, reaps
// everything, and exits with the worker's status.
func ActAsInit() error {
	if os.Getpid() != 1 {
		return nil
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	worker, err := syscall.ForkExec(thisProgram, os.Args, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2},
		// In a group of its own, the worker gets a terminal's Ctrl-C once, from us, and not twice.
		Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return fmt.Errorf("start the worker as a child of process 1: %w", err)
	}
	go func() {
		for received := range signals {
			_ = syscall.Kill(worker, received.(syscall.Signal)) // fails only once the worker has ended
		}
	}()
	for {
		var status syscall.WaitStatus
		switch reaped, err := syscall.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return fmt.Errorf("wait for the worker: %w", err)
		case reaped == worker && status.Signaled():
			os.Exit(128 + int(status.Signal())) // as shells report it
		case reaped == worker:
			os.Exit(status.ExitStatus())
		}
	}
}
