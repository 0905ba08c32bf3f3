package work

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// asProcess1 runs a command in a PID namespace of its own, as a container does.
func asProcess1(cmd *exec.Cmd) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	return cmd
}

func TestAsProcess1TheWorkerReapsOrphansAndKeepsItsSignalsAndExitCodes(t *testing.T) {
	s := newSite(t)
	if err := asProcess1(exec.Command("true")).Run(); err != nil {
		t.Skip("this system does not allow a PID namespace:", err)
	}
	s.dibsq("send", "jobs", "job")
	// kill -0 finds a zombie too, so the loop ends only once the orphan has been reaped.
	const script = `orphan=$(sleep 600 >/dev/null & echo $!); kill $orphan
		while kill -0 $orphan 2>/dev/null; do sleep 0.02; done; echo reaped
		until [ -e finish ]; do sleep 0.02; done`
	worker := harness.Start(t, asProcess1(s.command(nil, "sh", "-c", script)))
	worker.Await(t, "reaped")

	require.NoError(t, worker.Cmd.Process.Signal(syscall.SIGTERM))
	worker.Await(t, "finishing the running jobs")
	s.write("finish", "")
	require.Zero(t, worker.Wait())
	require.Contains(t, worker.Output(), "job done")

	s.dibsq("queue", "delete", "jobs")
	require.Equal(t, 4, harness.Start(t, asProcess1(s.command(nil, "true"))).Wait())
}
