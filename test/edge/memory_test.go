package edge

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
	"github.com/dibsq/dibsq/test/internal/hosts"
)

const (
	largeQueue = `{"max_message_bytes": 1048576}`
	// poolBytes is the size of each pool in the Worker's bodies.ts.
	poolBytes = 16 << 20
)

// largest is 1 MiB, and takes 6 MiB in Go's JSON and 5 MiB in XML.
var largest = strings.Repeat("&", 1<<20)

func draftOf(t *testing.T, text string) string {
	draft, err := json.Marshal(apiv1.Draft{Body: &text})
	require.NoError(t, err)
	return string(draft)
}

func theLargestMessagesFitTheModulesMemory(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	harness.API[any](t, w.Target, "PUT", "/large", largeQueue)
	azure := harness.AzureQueue{Azure: w.Azure(), Name: "large"}
	for range 3 {
		harness.API[any](t, w.Target, "POST", "/large/messages", draftOf(t, largest))
	}
	for range 3 {
		held := azure.Get(t, "?numofmessages=32")
		require.Len(t, held, 1, "a reply is cut to one such message")
		require.True(t, held[0].Text == largest)
	}
	insides := w.insides(t)
	require.Less(t, insides.MemoryBytes, 56<<20)
	require.Equal(t, 1, insides.Instances, "an instance is replaced if it passes 64 MiB")
}

func slowUploadsHoldBoundedMemory(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	harness.API[any](t, w.Target, "PUT", "/large", largeQueue)
	harness.API[any](t, w.other(), "PUT", "/large", largeQueue)
	q := w.Azure().NewQueue(t)
	held := q.Put(t, "running", "")
	draft := draftOf(t, strings.Repeat("x", 1<<20))

	sent := 0
	// stall sends all but the last byte of a body. Its result sends that byte, and returns the reply's status.
	stall := func(target *harness.Target) func() int {
		upload, replies := dial(t, w, target.APIRequest("POST", "/large/messages", draft), len(draft)-1)
		// Uploads arrive one at a time, since the Worker stops reading one that it drops halfway.
		sent += len(draft) - 1
		w.await(t, "the upload has arrived", func(i hosts.Insides) bool { return i.BytesRead >= sent })
		return func() int {
			_, _ = upload.Write(upload.unsent) // the server may have refused it already
			return readReply(t, replies).Status
		}
	}
	neighbour := stall(w.other())
	var greedy []func() int
	for range 24 {
		greedy = append(greedy, stall(w.Target))
	}

	q.Update(t, held, 60)
	require.Equal(t, 201, neighbour(), "the oldest upload is kept, since its account holds least")
	var statuses []int
	for _, finish := range greedy {
		statuses = append(statuses, finish())
	}
	fitting := poolBytes/len(draft) - 1
	expected := slices.Concat(slices.Repeat([]int{503}, len(greedy)-fitting), slices.Repeat([]int{201}, fitting))
	require.Equal(t, expected, statuses, "the uploads that have been idle for longest are dropped")
}

func unreadRepliesHoldBoundedMemory(t *testing.T, bundle hosts.Bundle) {
	w := start(t, bundle)
	harness.API[any](t, w.Target, "PUT", "/large", largeQueue)
	harness.API[any](t, w.Target, "POST", "/large/messages", draftOf(t, largest))
	azure := harness.AzureQueue{Azure: w.Azure(), Name: "large"}

	var unread []*http.Response
	for range 6 {
		client, _ := dial(t, w, azure.Request("GET", azure.Messages("?peekonly=true"), ""), 0)
		// Small buffers keep the kernel from taking the whole reply off the Worker's hands.
		require.NoError(t, client.SetReadBuffer(64<<10))
		response, err := http.ReadResponse(bufio.NewReader(client), nil)
		require.NoError(t, err)
		defer response.Body.Close()
		unread = append(unread, response) //nolint:bodyclose // the deferred call above closes it
	}
	var whole []bool
	for _, response := range unread {
		_, err := io.Copy(io.Discard, response.Body)
		whole = append(whole, err == nil)
	}
	// Which of the older replies is idlest depends on when the kernel stopped taking its bytes.
	require.ElementsMatch(t, []bool{false, false, false, true, true}, whole[:5], "three replies of 5 MiB fit the pool")
	require.True(t, whole[5], "the newest reply is one of them")
}
