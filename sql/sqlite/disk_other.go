//go:build !linux && !darwin && !freebsd && !windows

package sqlite

func statDisk(string) (disk, bool) { return disk{}, false }
