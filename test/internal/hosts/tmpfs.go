package hosts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// SmallDisk is a real tmpfs that a test can fill. It is mounted in a namespace
// of its own, so it needs no privileges and vanishes with the test.
type SmallDisk struct {
	// Folder is where the programs that Command starts see the disk.
	Folder string
	holder string
}

// NewSmallDisk mounts a disk of so many MiB. The test is skipped on a system without user namespaces.
func NewSmallDisk(t testing.TB, mib int) SmallDisk {
	t.Helper()
	folder := t.TempDir()
	script := fmt.Sprintf(`mount -t tmpfs -o size=%dm tmpfs "$0" && echo mounted && exec sleep 600`, mib)
	holder, err := harness.Launch(harness.Command(nil, "unshare", "--map-root-user", "--mount", "sh", "-c", script, folder))
	if err == nil {
		holder.EndWith(t)
		_, err = holder.Expect("mounted\n")
	}
	if err != nil {
		t.Skipf("this system does not let a test mount a tmpfs: %v", err)
	}
	return SmallDisk{folder, strconv.Itoa(holder.Cmd.Process.Pid)}
}

// Command prepares a program that sees the disk, and has the suites' credentials.
func (d SmallDisk) Command(program string, args ...string) *exec.Cmd {
	return harness.Command(harness.Env(), "nsenter", append([]string{"--target", d.holder, "--user", "--mount", "--preserve-credentials", program}, args...)...)
}

// DB is the path of a database on the disk.
func (d SmallDisk) DB() string { return filepath.Join(d.Folder, "dibsq.db") }

// Serve starts a build of dibsq on the disk's database.
func (d SmallDisk) Serve(t testing.TB, binary string) harness.Server {
	t.Helper()
	return harness.AwaitServer(t, harness.Start(t, d.Command(binary, "serve", "--listen", "127.0.0.1:0", "--db", d.DB(), "--log-level", "warn")))
}

// Fill takes all but so many bytes of the free space, as another program might, until free is called.
func (d SmallDisk) Fill(t testing.TB, leave int64) (free func()) {
	t.Helper()
	path := filepath.Join("/proc", d.holder, "root", d.Folder, "filler")
	require.ErrorIs(t, fillUp(path), syscall.ENOSPC)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, info.Size()-leave))
	return func() { require.NoError(t, os.Remove(path)) }
}

func fillUp(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(chunk)
	}
	return err
}
