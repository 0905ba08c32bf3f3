package edge

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/hosts"
)

func anAlarmIsSetOnlyWhileThereIsSomethingToSweep(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	q := w.Azure().NewQueue(t)
	require.Zero(t, w.insides(t).Alarm)
	lasting := q.Put(t, "outlasts any alarm", "?messagettl=9999999999")
	w.await(t, "a distant alarm", func(i hosts.Insides) bool { return time.Until(time.UnixMilli(i.Alarm)) > 6*24*time.Hour })

	q.Put(t, "expires", "?messagettl=3")
	w.await(t, "swept by the alarm alone", func(i hosts.Insides) bool { return i.Messages == 1 && i.Alarm != 0 })
	require.Equal(t, 204, q.Delete(t, lasting).Status)
	w.await(t, "no alarm once empty", func(i hosts.Insides) bool { return i.Messages == 0 && i.Alarm == 0 })
}
