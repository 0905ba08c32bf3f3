package edge

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
	"github.com/dibsq/dibsq/test/internal/hosts"
)

func restoreRequest(t *testing.T, w worker, keyID, secret, body string) *http.Request {
	request, err := http.NewRequest("POST", w.URL+"/_dibsq/restore", strings.NewReader(body))
	require.NoError(t, err)
	request.SetBasicAuth(keyID, secret)
	return request
}

// workerd keeps no history, so this checks the calls that the Worker makes, and not that data comes back.
func onlyTheAccountsKeyRestoresIt(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	name, key := w.Account().Name, w.Account().Keys[0]
	const noon = `{"time": "2026-01-31T14:00:00+02:00"}`
	unsupported := harness.Do(t, restoreRequest(t, w, name, key, noon))
	require.Equal(t, 409, unsupported.Status)
	require.Contains(t, unsupported.Body, "nothing was restored")

	w = start(t, bundle)
	hosts.Poke(t, w.URL, "recovery", "true")
	q := w.Azure().NewQueue(t)
	user, secret := w.User(t, "manager")
	for _, credentials := range [][2]string{{user, secret}, {name, w.OtherAccount(t).Keys[0]}, {name, ""}, {"", ""}} {
		require.Equal(t, 401, harness.Do(t, restoreRequest(t, w, credentials[0], credentials[1], noon)).Status, credentials[0])
	}
	forged := restoreRequest(t, w, name, key, noon)
	forged.Header.Set("Sec-Fetch-Site", "cross-site")
	require.Equal(t, 403, harness.Do(t, forged).Status)
	for _, body := range []string{"", "{}", `{"time": "noon"}`, `{"at": "2026-01-31T12:00:00Z"}`, noon[:len(noon)-1] + `, "bookmark": "b"}`} {
		require.Equal(t, 400, harness.Do(t, restoreRequest(t, w, name, key, body)).Status, body)
	}
	require.Empty(t, w.insides(t).Restores)

	restored := harness.Do(t, restoreRequest(t, w, name, key, noon))
	require.JSONEq(t, `{"restored": "at-1769860800000", "undo": "before-restore-1"}`, restored.Body)
	require.Equal(t, 200, harness.Do(t, restoreRequest(t, w, name, key, `{"bookmark": "before-restore-1"}`)).Status)
	insides := w.await(t, "the restored object looks for work", func(i hosts.Insides) bool { return i.Alarms > 0 })
	q.Put(t, "the object serves again", "")
	require.Equal(t, []string{"at-1769860800000", "before-restore-1"}, insides.Restores)
	require.Equal(t, 3, insides.Starts, "each restore restarted the object")
}
