package store

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAScriptSplitsTheSameWhateverItsLayout(t *testing.T) {
	statements := []string{
		"CREATE TABLE a (\n  -- it's a note; with a semicolon\n  x TEXT DEFAULT ';\n\n''--'\n)",
		"CREATE TABLE \"b;\" ([c;] /* ; */, `d;`, trigger)",
		"create trigger t after insert on a\nbegin\n  select case when 1 then 2 end;\n\n  select 'é; END;'; -- end;\nend",
		"SELECT 4 - 2 / 1",
	}
	for _, between := range []string{";", ";\n", ";\n\n", ";\r\n", " ; ;\n", "; -- don't; stop\n", " /* ; */;/* ' */"} {
		script := strings.Join(statements, between)
		for _, ending := range []string{"", between, "\n-- the end", "; /* never closed"} {
			require.Equal(t, statements, splitStatements("-- first; a note\n"+script+ending), "%q, %q", between, ending)
		}
	}
	require.Empty(t, splitStatements(" -- nothing\n;"))
}
