package queue

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzReceipt(f *testing.F) {
	f.Add(newReceipt(maxRowKey, make([]byte, 16), 1<<32-1, make([]byte, 16)).Text())
	f.Add("AgAAAAMAAAAAAAAA\n")
	f.Fuzz(func(t *testing.T, text string) {
		receipt, err := ParseReceipt(text)
		if err != nil {
			require.ErrorIs(t, err, ErrMalformedReceipt)
			return
		}
		if receipt == (Receipt{}) {
			return // it names no message, and has no text
		}
		require.Equal(t, text, receipt.Text(), "a receipt has one spelling")
		require.True(t, receipt.row >= 0 && receipt.row <= maxRowKey)
	})
}
