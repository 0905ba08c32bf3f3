package functions_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/sql/store"
)

var errReplyLost = errors.New("the database's reply was lost")

// loseReplies lets the next writes commit, and then reports a failure for each. between runs after each.
func (r *rig) loseReplies(count int, between func()) {
	r.aroundWrite = func(write func() error) error {
		require.NoError(r.t, write())
		lose := r.aroundWrite
		r.aroundWrite = nil
		between()
		if count--; count > 0 {
			r.aroundWrite = lose
		}
		return errReplyLost
	}
}

func extension(receipt, seconds string) string {
	return `{"receipt": "` + receipt + `", "lease_seconds": ` + seconds + `}`
}

func TestSwapIsRepeatedWhenTheStoresReplyIsLost(t *testing.T) {
	r := newRig(t, functions.Config{})
	r.fill("jobs", 1, `{"body": "job"}`)
	receipt, asked := r.receive("jobs")[0].Receipt, r.now

	r.loseReplies(2, func() { r.now = r.now.Add(time.Second) })
	lease := decode[apiv1.Lease](t, r.api("POST", "jobs/extend", extension(receipt, "60")))
	require.Equal(t, asked.Add(time.Minute), lease.VisibleAt)
	require.Equal(t, 204, r.api("POST", "jobs/delete", `{"receipt": "`+lease.Receipt+`"}`).Code)
}

func TestAnUnknownOutcomeIsNeverARefusalOrRepeated(t *testing.T) {
	r := newRig(t, functions.Config{})
	r.loseReplies(1, func() {})
	require.Equal(t, 500, r.api("POST", "jobs/messages", `{"body": "once"}`).Code)
	require.Equal(t, 1, r.rows("messages"))

	// The release takes effect, and another worker has the message before the repeat.
	receipt := r.receive("jobs")[0].Receipt
	r.loseReplies(1, func() { require.Len(t, r.receive("jobs"), 1) })
	require.Equal(t, 500, r.api("POST", "jobs/extend", extension(receipt, "0")).Code)
}

func TestFailuresOfTheStoreAndPanicsAreAnsweredInEachDialect(t *testing.T) {
	var log bytes.Buffer
	r := newRig(t, functions.Config{Logger: slog.New(slog.NewTextHandler(&log, nil)), Users: []functions.User{
		{Account: "devstoreaccount1", Name: "u", Secret: "test-secret", Policy: []byte(`"AliyunMNSFullAccess"`)},
	}})
	r.now = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	privately := func(err error) func() error {
		return func() error { return fmt.Errorf("private detail: %w", err) }
	}
	for _, c := range []struct {
		fail           func() error
		status         int
		azure, problem string
		reason         string
	}{
		{func() error { return errors.New("private detail") }, 500, "InternalError", "internal", "may or may not"},
		{func() error { panic("private detail") }, 500, "InternalError", "internal", "may or may not"},
		{func() error { return store.ErrBusy }, 503, "ServerBusy", "busy", "the server is busy"},
		{privately(store.ErrFull), 503, "ServerBusy", "store-full", store.ErrFull.Error()},
		{privately(store.ErrUpgrading), 503, "ServerBusy", "upgrading", store.ErrUpgrading.Error()},
		{privately(store.ErrNewerFormat), 503, "ServerBusy", "newer-format", store.ErrNewerFormat.Error()},
	} {
		r.aroundWrite = func(func() error) error { return c.fail() }
		mns := r.serve(httptest.NewRequest("PUT", "/queues/q", strings.NewReader("<Queue/>")),
			"Authorization", "MNS devstoreaccount1.u:heldoRXIRxN1DcDvHk8kC0isqj4=", "Date", "Fri, 02 Jan 2026 03:04:05 GMT",
			"x-mns-version", "2015-06-06", "Content-Type", "text/xml;charset=utf-8", "Content-MD5", "wJ8JFTdpSCEE8SXup5sRwQ==")
		for want, reply := range map[string]*httptest.ResponseRecorder{
			"<Code>" + c.azure + "</Code><Message>": r.azure("DELETE", "jobs/messages?", ""),
			`"code":"` + c.problem + `"`:            r.api("POST", "jobs/purge", ""),
			"<Code>InternalError</Code><Message>.+</Message><RequestId>.+</RequestId><HostId>.+</HostId>": mns,
		} {
			require.Equal(t, c.status, reply.Code)
			require.Regexp(t, want, reply.Body.String())
			require.Contains(t, reply.Body.String(), c.reason)
			require.NotContains(t, reply.Body.String(), "private detail")
		}
	}
	require.Regexp(t, `level=ERROR .* error="private detail"`, log.String())
}

// stuck is a store that never answers.
type stuck struct{}

func (stuck) Read(ctx context.Context, _ callback) error  { <-ctx.Done(); return ctx.Err() }
func (stuck) Write(ctx context.Context, _ callback) error { <-ctx.Done(); return ctx.Err() }

func TestAzureTimeoutBoundsTheRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler, err := functions.New(functions.Config{Accounts: []functions.Account{functions.DevAccount()}}, stuck{})
		require.NoError(t, err)
		r := &rig{Handler: handler}
		for query, want := range map[string]time.Duration{"timeout=2": 2 * time.Second, "timeout=99": 30 * time.Second, "": 30 * time.Second} {
			started := time.Now()
			require.Contains(t, r.azure("GET", "jobs/messages?"+query, "").Body.String(), "OperationTimedOut")
			require.Equal(t, want, time.Since(started))
		}
		require.Equal(t, 503, r.serve(httptest.NewRequest("GET", "/_dibsq/health", nil)).Code)
	})
}

func TestLogHasBothRequestIDsAndNoSecrets(t *testing.T) {
	var log bytes.Buffer
	r := newRig(t, functions.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	sent := decode[apiv1.Sent](t, r.api("POST", "jobs/messages", `{"body": "private body"}`))
	update := func(receipt string) *httptest.ResponseRecorder {
		return r.azure("PUT", "jobs/messages/"+sent.ID+"?visibilitytimeout=5&popreceipt="+receipt,
			"<QueueMessage><MessageText>private body</MessageText></QueueMessage>", "x-ms-client-request-id", `mine" forged=1`)
	}
	next := headerAsSpelt(update(sent.Receipt), "x-ms-popreceipt")
	update(next)
	refused := update(sent.Receipt)
	update(sent.Receipt + "x")
	r.azure("POST", "jobs/messages?", "<QueueMessage>&private body;")

	require.Contains(t, log.String(), "dialect=azure operation=UpdateMessage account=devstoreaccount1 queue=jobs code=MessageNotFound reason=superseded"+
		" request_id="+headerAsSpelt(refused, "x-ms-request-id")+` client_request_id="mine\" forged=1"`+"\n")
	for _, secret := range []string{"private", sent.Receipt, next, "xS5SfaExv", functions.DevAccount().Keys[0]} {
		require.NotContains(t, log.String(), secret)
	}
}

func TestAReceiveFindsWhatFellDueWhileItsStatementTravelled(t *testing.T) {
	r := newRig(t, functions.Config{})
	r.fill("jobs", 1, `{"body": "a", "delay_seconds": 1}`)
	slow, err := functions.New(functions.Config{Accounts: []functions.Account{functions.DevAccount()}, Now: func() time.Time { return r.now }}, slowStore{r})
	require.NoError(t, err)
	r.Handler = slow
	require.Len(t, r.receive("jobs"), 1, "the receive began with a read")
	r.fill("jobs", 1, `{"body": "b", "delay_seconds": 2}`)
	require.Len(t, r.receive("jobs"), 1, "the receive began with a write")
}

// slowStore takes a second of the rig's clock over each call.
type slowStore struct{ *rig }

func (s slowStore) Read(ctx context.Context, fn callback) error { return s.Write(ctx, fn) }

func (s slowStore) Write(ctx context.Context, fn callback) error {
	defer func() { s.now = s.now.Add(time.Second) }()
	return s.Store.Write(ctx, fn)
}
