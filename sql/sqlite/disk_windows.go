package sqlite

import "golang.org/x/sys/windows"

func statDisk(folder string) (disk, bool) {
	var free, size uint64
	name, err := windows.UTF16PtrFromString(folder)
	if err != nil || windows.GetDiskFreeSpaceEx(name, &free, &size, nil) != nil {
		return disk{}, false
	}
	return disk{size: int64(size), free: int64(free)}, true
}
