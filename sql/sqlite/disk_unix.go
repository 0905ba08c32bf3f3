//go:build linux || darwin || freebsd

package sqlite

import "golang.org/x/sys/unix"

func statDisk(folder string) (disk, bool) {
	var stat unix.Statfs_t
	// Some file systems, such as ramfs, report no size at all.
	if unix.Statfs(folder, &stat) != nil || stat.Blocks == 0 {
		return disk{}, false
	}
	block := int64(stat.Bsize) //nolint:unconvert // Its type differs between systems.
	return disk{size: int64(stat.Blocks) * block, free: int64(stat.Bavail) * block}, true
}
