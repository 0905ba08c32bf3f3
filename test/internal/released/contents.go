package released

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2/sas"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
)

const (
	// leaseSeconds outlasts any test, so that nothing changes state by itself.
	leaseSeconds = 3600
	accessPolicy = "<SignedIdentifier><Id>workers</Id><AccessPolicy><Start>2020-01-01T00:00:00.0000000Z</Start>" +
		"<Expiry>2099-01-01T00:00:00.0000000Z</Expiry><Permission>rup</Permission></AccessPolicy></SignedIdentifier>"
	properties = "<UserProperties><PropertyValue><Name>tenant</Name><Value>42</Value><Type>NUMBER</Type></PropertyValue></UserProperties>"
)

var queueNames = []string{"jobs", "jobs-poison", "purged", "backlog"}

// Contents is what Fill stored, as the release's clients saw it.
type Contents struct {
	queues   map[string]queue
	azure    []harness.AzureMessage
	replaced harness.AzureMessage
	purged   harness.AzureMessage
	mns      []harness.MNSMessage
	// cursor follows the first message of jobs.
	cursor string
	sas    string
}

// queue has only the fields that the release shows.
type queue struct {
	CreatedAt string `json:"created_at"`
	Settings  struct {
		LeaseSeconds     int    `json:"lease_seconds"`
		DelaySeconds     int    `json:"delay_seconds"`
		RetentionSeconds int    `json:"retention_seconds"`
		WaitSeconds      int    `json:"wait_seconds"`
		MaxMessageBytes  int    `json:"max_message_bytes"`
		MaxReceives      int    `json:"max_receives"`
		DeadLetterQueue  string `json:"dead_letter_queue"`
	}
	Counts   struct{ Ready, Leased, Delayed int }
	Messages []message
}

type message struct {
	ID, Body, State, Origin string
	Priority                int
	ReceiveCount            int    `json:"receive_count"`
	SentAt                  string `json:"sent_at"`
	VisibleAt               string `json:"visible_at"`
	ExpiresAt               string `json:"expires_at"`
	Properties              []struct{ Name, Value, Type string }
}

type page struct {
	Messages []message
	Cursor   string
}

// Fill stores leases, a dead letter, a purged queue, a deleted one and a stored
// access policy in the first account of a server of the release. It adds a backlog
// of so many small messages; an upgrade takes one step for each 2,000.
func Fill(t testing.TB, target *harness.Target, backlog int) *Contents {
	t.Helper()
	c := &Contents{queues: map[string]queue{}}
	azure := target.Azure()
	succeed := func(reply harness.Reply) { require.Less(t, reply.Status, 300, reply.Body) }
	for _, name := range []string{"jobs", "purged", "backlog", "deleted"} {
		succeed(azure.Do(t, "PUT", "/"+name, "", "x-ms-meta-owner", "billing"))
	}
	jobs, purged := harness.AzureQueue{Azure: azure, Name: "jobs"}, harness.AzureQueue{Azure: azure, Name: "purged"}
	mns := harness.MNSQueue{MNS: target.MNS(), Name: "jobs"}
	succeed(azure.Do(t, "PUT", "/jobs?comp=acl", harness.Element("SignedIdentifiers", accessPolicy)))
	harness.API[any](t, target, "PATCH", "/jobs", fmt.Sprintf(`{"max_receives": 1, "lease_seconds": %d}`, leaseSeconds))

	jobs.Put(t, "dead letter", "")
	jobs.Update(t, jobs.Get(t, "")[0], 0)
	require.Empty(t, jobs.Get(t, ""), "this receive moves it")

	// The large bodies take several pages each.
	for _, text := range []string{"held", strings.Repeat("large <é> ", 4000)} {
		jobs.Put(t, text, "")
		c.replaced = jobs.Get(t, "")[0]
		c.azure = append(c.azure, jobs.Update(t, c.replaced, leaseSeconds))
		mns.Send(t, text, properties)
		c.mns = append(c.mns, mns.Receive(t))
	}
	mns.Send(t, "urgent", "<Priority>1</Priority>", properties)
	jobs.Put(t, "delayed", fmt.Sprint("?messagettl=-1&visibilitytimeout=", leaseSeconds))

	for first := 0; first < backlog; first += apiv1.MaxBatch {
		var batch apiv1.Batch
		for i := first; i < min(first+apiv1.MaxBatch, backlog); i++ {
			batch.Messages = append(batch.Messages, apiv1.Draft{Body: new(fmt.Sprint("message ", i))})
		}
		body, err := json.Marshal(batch)
		require.NoError(t, err)
		harness.API[any](t, target, "POST", "/backlog/batch", string(body))
	}

	c.purged = purged.Put(t, "purged", "")
	succeed(purged.Do(t, "DELETE", purged.Messages(""), ""))
	purged.Put(t, "sent after the purge", "")
	harness.AzureQueue{Azure: azure, Name: "deleted"}.Put(t, "deleted", "")
	succeed(azure.Do(t, "DELETE", "/deleted", ""))

	for _, name := range queueNames {
		c.queues[name] = read(t, target, name)
	}
	require.Len(t, c.queues["backlog"].Messages, backlog)
	require.Equal(t, "jobs", c.queues["jobs-poison"].Messages[0].Origin)
	c.cursor = harness.API[page](t, target, "GET", "/jobs/messages?limit=1", "").Cursor
	token, err := sas.QueueSignatureValues{QueueName: "jobs", Identifier: "workers"}.SignWithSharedKey(credential(t, target))
	require.NoError(t, err)
	c.sas = token.Encode()
	return c
}

func read(t testing.TB, target *harness.Target, name string) queue {
	q := harness.API[queue](t, target, "GET", "/"+name, "")
	q.Messages = browse(t, target, name, "")
	return q
}

func browse(t testing.TB, target *harness.Target, name, cursor string) (messages []message) {
	for {
		query := url.Values{"limit": {"100"}}
		if cursor != "" {
			query.Set("cursor", cursor)
		}
		got := harness.API[page](t, target, "GET", "/"+name+"/messages?"+query.Encode(), "")
		if messages, cursor = append(messages, got.Messages...), got.Cursor; cursor == "" {
			return messages
		}
	}
}

func credential(t testing.TB, target *harness.Target) *azqueue.SharedKeyCredential {
	key, err := azqueue.NewSharedKeyCredential(target.Account().Name, target.Account().Keys[0])
	require.NoError(t, err)
	return key
}

// RequireWhole checks that a server shows all that Fill stored, and nothing that it removed. It changes nothing.
func (c *Contents) RequireWhole(t testing.TB, target *harness.Target) {
	t.Helper()
	for _, name := range queueNames {
		require.Equal(t, c.queues[name], read(t, target, name), name)
	}
	require.Equal(t, c.queues["jobs"].Messages[1:], browse(t, target, "jobs", c.cursor), "the release's cursor")
	azure := target.Azure()
	require.Equal(t, "billing", azure.Do(t, "GET", "/jobs?comp=metadata", "").Header.Get("x-ms-meta-owner"))
	require.Contains(t, azure.Do(t, "GET", "/jobs?comp=acl", "").Body, accessPolicy)
	harness.RequireAzureError(t, azure.Do(t, "GET", "/deleted?comp=metadata", ""), 404, "QueueNotFound")
}

// RequireReceiptsWork has the official Azure and MNS clients extend and delete
// with the release's receipts, so it can be called only once. It needs Node.
func (c *Contents) RequireReceiptsWork(t testing.TB, target *harness.Target) {
	t.Helper()
	jobs := harness.AzureQueue{Azure: target.Azure(), Name: "jobs"}
	require.Equal(t, "superseded", jobs.Delete(t, c.replaced).Header.Get("x-dibsq-reason"))
	require.Equal(t, "gone", harness.AzureQueue{Azure: jobs.Azure, Name: "purged"}.Delete(t, c.purged).Header.Get("x-dibsq-reason"))

	options := &azqueue.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: harness.Client, Retry: policy.RetryOptions{MaxRetries: -1}}}
	client, err := azqueue.NewQueueClientWithNoCredential(target.URL+"/"+target.Account().Name+"/jobs?"+c.sas, options)
	require.NoError(t, err)
	deleted, extended := c.azure[0], c.azure[1]
	updated, err := client.UpdateMessage(t.Context(), extended.ID, extended.Receipt, extended.Text, &azqueue.UpdateMessageOptions{VisibilityTimeout: new(int32(60))})
	require.NoError(t, err)
	for id, receipt := range map[string]string{deleted.ID: deleted.Receipt, extended.ID: *updated.PopReceipt} {
		_, err = client.DeleteMessage(t.Context(), id, receipt, nil)
		require.NoError(t, err)
	}

	env := []string{"DIBSQ_URL=" + target.URL, "DIBSQ_ACCOUNT=" + target.Account().Name, "DIBSQ_KEY=" + target.Account().Keys[0]}
	harness.Output(t, harness.Command(env, "node", "test/internal/released/mns.js", c.mns[0].Handle, c.mns[1].Handle))

	unleased := slices.DeleteFunc(slices.Clone(c.queues["jobs"].Messages), func(m message) bool { return m.ReceiveCount > 0 })
	require.Equal(t, unleased, browse(t, target, "jobs", ""))

	// A new queue must not take over the storage of the deleted one.
	require.Equal(t, 201, jobs.Do(t, "PUT", "/deleted", "").Status)
	require.Empty(t, browse(t, target, "deleted", ""))
}

// RequireFenced checks that a server of the release, still running on the
// upgraded database, fails each kind of call with a 5xx.
func (c *Contents) RequireFenced(t testing.TB, old *harness.Target) {
	t.Helper()
	receipt := `"receipt": "` + c.azure[0].Receipt + `"`
	for _, call := range [][3]string{
		{"GET", "", ""}, {"PUT", "/new", ""}, {"GET", "/jobs", ""}, {"PATCH", "/jobs", `{"lease_seconds": 5}`}, {"DELETE", "/jobs", ""},
		{"POST", "/jobs/messages", `{"body": "late"}`}, {"GET", "/jobs/messages", ""}, {"POST", "/jobs/receive", ""},
		{"POST", "/jobs/extend", `{"lease_seconds": 0, ` + receipt + `}`}, {"POST", "/jobs/delete", `{` + receipt + `}`},
		{"POST", "/jobs/purge", ""}, {"POST", "/jobs-poison/redrive", ""},
	} {
		reply := harness.Do(t, old.APIRequest(call[0], call[1], call[2]))
		require.GreaterOrEqual(t, reply.Status, 500, "%v: %s", call, reply.Body)
	}
}
