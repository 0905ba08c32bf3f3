package logs

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEveryLineArrivesInOrderBeforeCloseReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got, want bytes.Buffer
		w := NewWriter(&got)
		for n := range 1000 {
			fmt.Fprintln(io.MultiWriter(w, &want), "line", n)
			time.Sleep(time.Millisecond)
		}
		w.Close()
		require.Equal(t, want.String(), got.String())
		require.Zero(t, w.Dropped())
	})
}

func TestAStalledLogDropsWholeLinesAndThenSaysHowMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, pipe := io.Pipe()
		w := NewWriter(pipe)
		w.OnResume(func(dropped int64) { fmt.Fprintln(w, "dropped", dropped) })
		line := strings.Repeat("x", 1023) + "\n"
		const kept, lost = 1 + maxBacklog/1024, 500
		for range kept + lost {
			fmt.Fprint(w, line)
			synctest.Wait()
		}
		require.EqualValues(t, lost, w.Dropped())

		go func() {
			time.Sleep(time.Second)
			w.Close()
			pipe.Close()
		}()
		got, err := io.ReadAll(reader)
		require.NoError(t, err)
		require.Equal(t, kept, strings.Count(string(got), line))
		require.Equal(t, "dropped 500\n", strings.ReplaceAll(string(got), line, ""))
	})
}

func TestLinesForAClosedLogAreCounted(t *testing.T) {
	reader, pipe := io.Pipe()
	reader.Close()
	w := NewWriter(pipe)
	w.OnResume(func(int64) { t.Error("a closed log cannot resume") })
	_, err := fmt.Fprint(w, "one\ntwo\n")
	require.NoError(t, err)
	w.Close()
	require.EqualValues(t, 2, w.Dropped())
}
