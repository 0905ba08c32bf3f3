package push

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/test/internal/harness"
)

func put(t *testing.T, q harness.PushQueue, body string) harness.Reply {
	t.Helper()
	return harness.Do(t, q.Target.APIRequest("PUT", "/"+q.Name+"/push", body))
}

func TestOnlyAllowedOriginsCanBeSet(t *testing.T) {
	db, allowed, other := newDatabase(t), harness.NewReceiver(t), harness.NewReceiver(t)
	q := serveAllowing(t, db, allowed.URL).NewPushQueue(t, "")
	q.Send(t, "job", "")
	for _, url := range []string{
		other.URL,
		allowed.URL + "@" + strings.TrimPrefix(other.URL, "http://"),
		other.URL + "/" + allowed.URL,
		strings.Replace(allowed.URL, "://", "://user:hush@", 1),
		strings.Replace(allowed.URL, "127.0.0.1", "127.0.0.10", 1),
		strings.Replace(allowed.URL, "http:", "https:", 1),
	} {
		reply := put(t, q, fmt.Sprintf(`{"url": %q}`, url))
		require.Equal(t, 400, reply.Status, url)
		require.Contains(t, reply.Body, "DIBSQ_PUSH_ALLOW")
		require.NotContains(t, reply.Body, "hush")
	}
	require.Equal(t, 404, harness.Do(t, q.Target.APIRequest("GET", "/"+q.Name+"/push", "")).Status)

	q.PushTo(t, allowed.URL+"/any/path")
	allowed.Next(t).Answer(200, "")
	require.Zero(t, other.Unread())
}

func TestTheAllowListIsCheckedAgainAtDelivery(t *testing.T) {
	db, dropped, kept := newDatabase(t), harness.NewReceiver(t), harness.NewReceiver(t)
	server := harness.Serve(t, db)
	q, witness := server.NewPushQueue(t, ""), server.NewPushQueue(t, "")
	q.PushTo(t, dropped.URL)
	witness.PushTo(t, kept.URL)
	server.Stop()

	server = serveAllowing(t, db, kept.URL)
	q.Target, witness.Target = server.Target, server.Target
	q.Send(t, "job", "")
	witness.Send(t, "job", "")
	kept.Next(t).Answer(200, "")
	server.Await(t, `push is not allowed.*`+q.Name+`.*DIBSQ_PUSH_ALLOW`)
	status := q.Status(t)
	require.Equal(t, apiv1.PushNotAllowed, status.State)
	require.Contains(t, status.LastError, "DIBSQ_PUSH_ALLOW")
	require.Zero(t, q.Messages(t)[0].ReceiveCount)
	require.Zero(t, dropped.Unread())

	require.Equal(t, 200, put(t, q, `{"paused": true}`).Status)
	require.Equal(t, 400, put(t, q, `{"paused": false}`).Status)
}

func TestPushIsRefusedUnlessOriginsAreAllowed(t *testing.T) {
	q := serveAllowing(t, newDatabase(t), "").NewPushQueue(t, "")
	reply := put(t, q, fmt.Sprintf(`{"url": %q}`, harness.NewReceiver(t).URL))
	require.Equal(t, 400, reply.Status)
	require.Contains(t, reply.Body, "set DIBSQ_PUSH_ALLOW")
}

func TestBadSettingsAreNamedAndChangeNothing(t *testing.T) {
	q := harness.Serve(t, newDatabase(t)).NewPushQueue(t, "")
	require.Contains(t, put(t, q, `{"paused": true}`).Body, "the url is required")
	before := q.PushTo(t, " "+harness.NewReceiver(t).URL+"\r\n", `"format": "Lambda"`, `"concurrency": 256`, `"timeout_seconds": 840`)
	for _, setting := range []string{
		`"format": "xml"`, `"content_type": "json"`, `"content_type": "text/plain\r\nX-Forged: 1"`, `"batch_size": 33`, `"concurrency": 0`,
		`"concurrency": 257`, `"timeout_seconds": 0`, `"timeout_seconds": 841`, `"backoff_seconds": -1`, `"max_backoff_seconds": 86401`,
	} {
		reply := put(t, q, "{"+setting+"}")
		require.Equal(t, 400, reply.Status, setting)
		require.Contains(t, reply.Body, strings.Split(setting, `"`)[1])
	}
	require.Equal(t, before, harness.API[apiv1.Push](t, q.Target, "GET", "/"+q.Name+"/push", ""))
}

func TestSettingAPushNeedsTheRightsToChangeReceiveAndDelete(t *testing.T) {
	const change, receive, remove = `"mns:SetQueueAttributes"`, `"mns:ReceiveMessage"`, `"mns:DeleteMessage"`
	rights := map[string][]string{
		"all": {change, receive, remove}, "nochange": {receive, remove}, "noreceive": {change, remove}, "nodelete": {change, receive},
	}
	var users []string
	for name, actions := range rights {
		users = append(users, fmt.Sprintf(`{"account": "devstoreaccount1", "name": %q, "secret": "secret", "policy": {"Version": "1", `+
			`"Statement": {"Effect": "Allow", "Resource": "*", "Action": ["mns:GetQueueAttributes", %s]}}}`, name, strings.Join(actions, ",")))
	}
	env := append(harness.Env(), "DIBSQ_USERS=["+strings.Join(users, ",")+"]")
	cmd := harness.Command(env, harness.Binary(t), "serve", "--listen", "127.0.0.1:0", "--db", newDatabase(t))
	q, url := harness.AwaitServer(t, harness.Start(t, cmd)).NewPushQueue(t, ""), harness.NewReceiver(t).URL
	secret := q.PushTo(t, url).Secret

	for name := range rights {
		as := func(method, body string) harness.Reply {
			request := q.Target.APIRequest(method, "/"+q.Name+"/push", body)
			request.SetBasicAuth("devstoreaccount1."+name, "secret")
			return harness.Do(t, request)
		}
		set, shown := as("PUT", fmt.Sprintf(`{"url": %q}`, url)), as("GET", "")
		require.Equal(t, map[bool]int{true: 200, false: 403}[name == "all"], set.Status, name)
		require.Equal(t, 200, shown.Status, name)
		require.Equal(t, name == "all", strings.Contains(shown.Body, secret), "%s and the secret", name)
	}
}
