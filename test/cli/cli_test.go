// Package cli runs the scripts in testdata against the built binary, each with a server of its own.
package cli

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestScripts(t *testing.T) {
	binary := harness.Binary(t)
	scripts, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatal("no scripts", err)
	}
	// The receiver of pushes answers with the status that its path names.
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
		w.WriteHeader(status)
		_, _ = io.WriteString(w, "out of \x1b[31mink")
	}))
	t.Cleanup(receiver.Close)
	for _, script := range scripts {
		server := harness.Serve(t, ":memory:", "--log-level", "warn")
		testscript.Run(t, testscript.Params{
			Files: []string{script},
			Setup: func(env *testscript.Env) error {
				env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
				env.Setenv("DIBSQ_URL", server.URL)
				env.Setenv("RECEIVER", receiver.URL)
				return nil
			},
			Cmds: map[string]func(*testscript.TestScript, bool, []string){
				"exits": exits, "capture": capture, "write": write, "repeat": repeat, "until": until, "fetch": fetch, "sqs": sqs(server.Target),
			},
		})
	}
}

// exits CODE PROGRAM ARG... runs a program that must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := err.(*exec.ExitError); !ok || strconv.Itoa(exit.ExitCode()) != args[0] { //nolint:errorlint // Exec does not wrap
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

// capture NAME PATTERN sets a variable to the pattern's group in the last standard output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// write FILE TEXT writes a file whose text has Go's escapes. With $ for the file it sets $TEXT.
func write(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(err)
	if args[0] == "$" {
		ts.Setenv("TEXT", text)
		return
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}

// fetch URL prints the body of a GET, which must not leave loopback.
func fetch(ts *testscript.TestScript, _ bool, args []string) {
	if !strings.HasPrefix(args[0], ts.Getenv("DIBSQ_URL")) {
		ts.Fatalf("%s is not on the test's server", args[0])
	}
	response, err := harness.Client.Get(args[0])
	ts.Check(err)
	defer response.Body.Close()
	_, err = io.Copy(ts.Stdout(), response.Body)
	ts.Check(err)
}

// repeat FILE COUNT TEXT appends copies of a text with Go's escapes to a file.
func repeat(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	text, err := strconv.Unquote(`"` + args[2] + `"`)
	ts.Check(err)
	file, err := os.OpenFile(ts.MkAbs(args[0]), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	ts.Check(err)
	defer file.Close()
	_, err = file.WriteString(strings.Repeat(text, count))
	ts.Check(err)
}

// until PATTERN PROGRAM ARG... runs a program again and again, until its standard output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if ts.Check(ts.Exec(args[1], args[2:]...)); pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("no match for %s", args[0])
}

// sqs OPERATION FILE makes an SQS call that must succeed, with a file's JSON as its input.
func sqs(server *harness.Target) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		reply, err := harness.Try(server.SQS().Request(args[0], ts.ReadFile(args[1])))
		ts.Check(err)
		if reply.Status != http.StatusOK {
			ts.Fatalf("%s: %d %s", args[0], reply.Status, reply.Body)
		}
		fmt.Fprintln(ts.Stdout(), reply.Body)
	}
}
