package bench

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
)

// BenchmarkTransfer imports a million messages of 1 KiB, a tenth of them in groups, and exports them again.
func BenchmarkTransfer(b *testing.B) {
	count, err := strconv.Atoi(cmp.Or(os.Getenv("BENCH_MESSAGES"), "1000000"))
	require.NoError(b, err)
	row := table(b, "command\tmessages\ttook\ta second\tits peak memory\tthe server's")
	path := filepath.Join(b.TempDir(), "export.jsonl")
	writeExport(b, path, count)
	server := startDibsq(b, newFile(b))

	for _, args := range [][]string{{"import", path}, {"export"}} {
		cmd := harness.Command([]string{"DIBSQ_URL=" + server.URL}, harness.Binary(b), args...)
		var lines lineCounter
		cmd.Stdout, cmd.Stderr = &lines, os.Stderr
		started := time.Now()
		peak := runForPeakMemory(b, cmd)
		took := time.Since(started)
		row("%s\t%d\t%.1f s\t%.0f\t%s\t%s", args[0], count, took.Seconds(), float64(count)/took.Seconds(), mib(peak), mib(memory(b, server.Process, "VmHWM")))
		if args[0] == "export" {
			require.EqualValues(b, count+3, lines)
		}
	}
	counts := harness.API[apiv1.Queue](b, server.Target, "GET", "/jobs?exact=true", "").Counts
	require.EqualValues(b, count, counts.Ready+counts.Waiting)
}

// runForPeakMemory samples VmHWM, because the figure that wait reports starts at this process's own.
func runForPeakMemory(b *testing.B, cmd *exec.Cmd) (peak int) {
	require.NoError(b, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for field := regexp.MustCompile(`VmHWM:\s*(\d+)`); ; {
		select {
		case err := <-ended:
			require.NoError(b, err)
			return peak
		case <-time.After(100 * time.Millisecond):
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // The process may just have ended.
		if match := field.FindSubmatch(status); match != nil {
			kib, _ := strconv.Atoi(string(match[1]))
			peak = kib << 10
		}
	}
}

func writeExport(b *testing.B, path string, count int) {
	file, err := os.Create(path)
	require.NoError(b, err)
	defer file.Close()
	out, body := bufio.NewWriter(file), strings.Repeat("x", 1024)
	fmt.Fprintln(out, `{"type":"export","version":1,"id":"benchmark"}`)
	fmt.Fprintln(out, `{"type":"queue","queue":"jobs","settings":{}}`)
	for n := range count {
		group := ""
		if n%10 == 0 {
			group = strconv.Itoa(n % 10_000)
		}
		fmt.Fprintf(out, `{"type":"message","queue":"jobs","message":{"body":%q,"group":%q,"expires_at":"2999-01-01T00:00:00Z"}}`+"\n", body, group)
	}
	fmt.Fprintln(out, `{"type":"end"}`)
	require.NoError(b, out.Flush())
}

type lineCounter int

func (c *lineCounter) Write(data []byte) (int, error) {
	*c += lineCounter(strings.Count(string(data), "\n"))
	return len(data), nil
}
