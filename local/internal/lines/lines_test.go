package lines

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func TestAnyInputGivesTheLinesThatSplittingItWholeWould(t *testing.T) {
	const limit = 5
	random, endings := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`\r\n|\r|\n`)
	pieces := []string{"a", "bcd", "efghijkl", " ", "\r", "\n", "\r\n"}
	for range 2000 {
		var input strings.Builder
		for range random.IntN(12) {
			input.WriteString(pieces[random.IntN(len(pieces))])
		}
		var want []string
		for i, text := range endings.Split(input.String(), -1) {
			if len(text) > limit {
				want = append(want, fmt.Sprintf("%d is too long", i+1))
			} else if strings.TrimSpace(text) != "" {
				want = append(want, fmt.Sprintf("%d: %s", i+1, text))
			}
		}

		for _, r := range []io.Reader{strings.NewReader(input.String()), iotest.OneByteReader(strings.NewReader(input.String()))} {
			var got []string
			for line, err := range Read(r, limit) {
				if errors.Is(err, ErrTooLong) {
					got = append(got, fmt.Sprintf("%d is too long", line.Number))
					continue
				}
				require.NoError(t, err)
				got = append(got, fmt.Sprintf("%d: %s", line.Number, line.Text))
			}
			require.Equal(t, want, got, "%q", input.String())
		}
	}
}
