package local

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/test/internal/harness"
)

var variableName = regexp.MustCompile(`\b(?:DIBSQ|AZURITE)_[A-Z_]*[A-Z]\b`)

func readPage(t *testing.T, path ...string) string {
	text, err := os.ReadFile(harness.Path(path...))
	require.NoError(t, err)
	return string(text)
}

// settingsTable returns the rows of the table under a heading of docs/settings.md, by their first cell.
func settingsTable(t *testing.T, heading string) map[string][]string {
	_, section, found := strings.Cut(readPage(t, "docs", "settings.md"), "\n## "+heading+"\n")
	require.True(t, found, heading)
	section, _, _ = strings.Cut(section, "\n## ")
	rows := map[string][]string{}
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "| `") {
			cells := strings.Split(strings.ReplaceAll(line, "`", ""), "|")[1:]
			for i := range cells {
				cells[i] = strings.TrimSpace(cells[i])
			}
			rows[cells[0]] = cells[1:]
		}
	}
	return rows
}

func TestTheSettingsPageNamesExactlyTheVariablesInTheCode(t *testing.T) {
	var inCode []string
	require.NoError(t, filepath.WalkDir(harness.Path(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != harness.Path() && slices.Contains([]string{"test", "node_modules", "dist", ".git"}, entry.Name()):
			return filepath.SkipDir
		case strings.HasSuffix(path, ".ts"), strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			text, err := os.ReadFile(path)
			inCode = append(inCode, variableName.FindAllString(string(text), -1)...)
			return err
		}
		return nil
	}))
	onPage := variableName.FindAllString(readPage(t, "docs", "settings.md"), -1)
	distinct := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	require.Equal(t, distinct(inCode), distinct(onPage))
}

func TestTheSettingsPageSaysWhichVariablesEveryBuildReads(t *testing.T) {
	read := []string{"DIBSQ_LOG_LEVEL"} // Each host builds its own logger.
	_, err := functions.ConfigFromEnv(func(name string) string { read = append(read, name); return "" })
	require.NoError(t, err)
	var listed []string
	for name := range settingsTable(t, "Every build") {
		listed = append(listed, name)
	}
	require.ElementsMatch(t, slices.Compact(slices.Sorted(slices.Values(read))), listed)
}

func TestTheSettingsPageHasEveryFlagOfServeWithItsVariableAndDefault(t *testing.T) {
	documented := map[string][]string{}
	for _, heading := range []string{"Every build", "The database", "The local server"} {
		for variable, cells := range settingsTable(t, heading) {
			if cells[0] != "" {
				documented[cells[0]] = []string{variable, cells[1]}
			}
		}
	}
	help := harness.Output(t, harness.Command(nil, harness.Binary(t), "serve", "--help"))
	_, help, _ = strings.Cut(help, "Flags:")
	entries := regexp.MustCompile(`(?m)^ {6}--`).Split(help, -1)[1:]
	require.Len(t, documented, len(entries))
	for _, entry := range entries {
		entry = strings.Join(strings.Fields(entry), " ")
		flag := "--" + regexp.MustCompile(`^[a-z-]+`).FindString(entry)
		require.Contains(t, documented, flag)
		require.Contains(t, entry, "($"+documented[flag][0]+")", flag)
		if stated := regexp.MustCompile(`\(default: (.*?)\)`).FindStringSubmatch(entry); stated != nil {
			require.Contains(t, documented[flag][1], stated[1], flag)
		}
	}
}

// No container is run. This gives the binary what the compose file would, with a free port and a temporary file.
func TestTheComposeFilesSettingsStartAHealthyServer(t *testing.T) {
	t.Parallel()
	var compose struct {
		Services map[string]struct {
			Environment map[string]string
			Healthcheck struct{ Test []string }
		}
	}
	require.NoError(t, yaml.Unmarshal([]byte(harness.Example(t, "docs/testing.md", "service_healthy")), &compose))
	service := compose.Services["dibsq"]
	require.Equal(t, "/queues.yaml", service.Environment["DIBSQ_QUEUES_FILE"])
	service.Environment["DIBSQ_QUEUES_FILE"] = writeFile(t, "queues.yaml", harness.Example(t, "docs/testing.md", "max_receives"))
	env := strings.Fields(regexp.MustCompile(`(?m)^ENV (.*)`).FindStringSubmatch(readPage(t, "Dockerfile"))[1])
	for name, value := range service.Environment {
		env = append(env, name+"="+value)
	}
	server := harness.AwaitServer(t, harness.Start(t, harness.Command(env, harness.Binary(t), "serve", "--listen", "127.0.0.1:0")))

	require.Equal(t, []string{"CMD", "/dibsq"}, service.Healthcheck.Test[:2])
	dibsq(t, server, service.Healthcheck.Test[2:]...)
	dibsq(t, server, "reset")
	require.EqualValues(t, 1, ready(t, server)["orders"])
}
