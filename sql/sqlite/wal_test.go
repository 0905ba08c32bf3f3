package sqlite

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/sql/store"
)

// holdSnapshot starts a read that lasts until the result is called.
func holdSnapshot(t *testing.T, s *Store) (end func()) {
	started, ending, ended := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		ended <- s.Read(t.Context(), func(ctx context.Context, db store.DBTX) error {
			rows, err := db.QueryContext(ctx, "SELECT name FROM sqlite_master")
			close(started)
			<-ending
			if err != nil {
				return err
			}
			defer rows.Close()
			return rows.Err()
		})
	}()
	<-started
	return func() {
		close(ending)
		require.NoError(t, <-ended)
	}
}

func writeMiB(t *testing.T, s *Store, count int) {
	for range count {
		require.NoError(t, s.Write(t.Context(), execute("REPLACE INTO accounts_v2 VALUES ('a', hex(randomblob(1 << 19)))")))
	}
}

func TestAReadEmptiesAWALThatReadersHaveLetGrow(t *testing.T) {
	s := openAt(t, filepath.Join(t.TempDir(), "dibsq.db"))
	end := holdSnapshot(t, s)
	writeMiB(t, s, 33)
	require.Greater(t, s.wal.size(), int64(maxWALBytes), "writes went on beside the reader")
	end()
	require.Equal(t, "a", accountNames(t, s))
	require.Zero(t, s.wal.size())
}

func TestAReaderInAnotherProcessDoesNotStopOurs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "dibsq.db")
	s := openAt(t, path)
	defer holdSnapshot(t, openAt(t, path))()
	writeMiB(t, s, 33)
	require.Equal(t, "a", accountNames(t, s))
	require.False(t, s.wal.isFull(), "the next read need not try again")
}
