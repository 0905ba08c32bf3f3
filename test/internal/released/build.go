// Package released builds the last release from the repository's history, fills
// a database through it, and checks that database after an upgrade.
package released

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// Commit is the release that wrote format 1.
const Commit = "1c3ca89"

// extract keeps the source in one place for all runs, since Go's build cache goes by its path.
var extract = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "dibsq", Commit)
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	archive, err := harness.Command(nil, "git", "archive", "--format=zip", Commit).Output()
	if err != nil {
		return "", fmt.Errorf("read commit %s, which a shallow clone lacks until `git fetch --unshallow`: %w", Commit, err)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return "", err
	}
	partial := fmt.Sprint(folder, ".partial-", os.Getpid())
	defer os.RemoveAll(partial)
	if err := os.CopyFS(partial, files); err != nil {
		return "", err
	}
	// The rename fails if another suite got there first, which is as good.
	_ = os.Rename(partial, folder)
	_, err = os.Stat(folder)
	return folder, err
})

// Source returns a folder with the release's files. All suites share it, so none may change it.
func Source(t testing.TB) string {
	t.Helper()
	folder, err := extract()
	require.NoError(t, err)
	return folder
}

var build = sync.OnceValues(func() ([]byte, error) {
	folder, err := extract()
	if err != nil {
		return nil, err
	}
	return harness.Command([]string{"CGO_ENABLED=0"}, "go", "-C", folder, "tool", "-n", "github.com/dibsq/dibsq/local/dibsq").Output()
})

// Binary returns the path of the release's dibsq command.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	require.NoError(t, err, "build commit %s", Commit)
	return strings.TrimSpace(string(path))
}

// Serve is harness.Serve for the release.
func Serve(t testing.TB, db string, flags ...string) harness.Server {
	t.Helper()
	args := append([]string{"serve", "--listen", "127.0.0.1:0", "--db", db}, flags...)
	return harness.AwaitServer(t, harness.Start(t, harness.Command(harness.Env(), Binary(t), args...)))
}
