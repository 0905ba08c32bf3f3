package functions_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/sql/store"
)

func requestWith(target, authorization string) *http.Request {
	request := httptest.NewRequest("GET", target, nil)
	request.Header.Set("Authorization", authorization)
	return request
}

func TestAHostLearnsARequestsAccountWithoutAStore(t *testing.T) {
	keys := []string{"a2V5"}
	handler, err := functions.New(functions.Config{Accounts: []functions.Account{{Name: "one", Keys: keys}, {Name: "two", Keys: keys}}}, nil)
	require.NoError(t, err)
	for _, c := range []struct{ target, authorization, want string }{
		{"/two/jobs/messages?sig=x", "", "two"},
		{"http://two-secondary.example.com/jobs", "SharedKey two:x", "two"},
		{"/jobs", "SharedKey two:x", "one"},
		{"/queues/two", "MNS one:x", "one"},
		{"/queues/jobs", "MNS two.worker:x", "two"},
		{"/queues/jobs", "MNS4-HMAC-SHA256 Credential=two.worker/20260102/cn-hangzhou/mns/aliyun_v4_request, Signature=ab", "two"},
		{"/queues/jobs", "MNS stranger:x", ""},
		{"/queues/jobs", "MNS two", ""},
		{"/_dibsq/v1/queues", "Basic dHdvLnU6eA==", "two"},
		{"/_dibsq/v1/queues", "Basic ?", ""},
		{"/_dibsq/health", "", ""},
		{"/_dibsq/", "", ""},
	} {
		require.Equal(t, c.want, handler.AccountOf(requestWith(c.target, c.authorization)), c)
	}
}

func TestAHostsRefusalIsInTheCallersDialect(t *testing.T) {
	azure, mns, json := requestWith("/jobs", ""), requestWith("/queues", "MNS one:x"), requestWith("/_dibsq/v1/queues", "")
	tooLarge, unconfigured := &http.MaxBytesError{Limit: 10}, errors.New("no <accounts>")
	for _, c := range []struct {
		request *http.Request
		err     error
		status  int
		want    string
	}{
		{azure, tooLarge, 413, "<Code>RequestBodyTooLarge<"},
		{azure, store.ErrBusy, 503, `<Code>ServerBusy<.*\nRequestId:\w`},
		{azure, unconfigured, 500, "<Reason>no &lt;accounts&gt;<"},
		{mns, tooLarge, 400, "<Code>InvalidArgument<.* 10 bytes"},
		{mns, store.ErrUpgrading, 503, "being upgraded"},
		{mns, unconfigured, 500, `<Message>no &lt;accounts&gt;</Message><RequestId>\w`},
		{json, tooLarge, 413, `"code":"too-large"`},
		{json, store.ErrBusy, 503, `"code":"busy"`},
		{json, unconfigured, 500, `"detail":"no <accounts>"`},
	} {
		reply := httptest.NewRecorder()
		functions.Refuse(reply, c.request, c.err)
		require.Equal(t, c.status, reply.Code, reply.Body)
		require.Regexp(t, c.want, reply.Body.String())
	}
}
