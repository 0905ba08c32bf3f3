//go:build !linux

package jobs

// ActAsInit does nothing, since only Linux containers run the worker as process 1.
func ActAsInit() error { return nil }
