package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"
)

// wakeEvent is the pusher's event, from the other function and from the template's schedule.
const wakeEvent = `{"dibsq":"push"}`

// invokePath admits a function's name but not its ARN, so the path needs no escaping to be signed.
var invokePath = regexp.MustCompile(`^/2015-03-31/functions/[A-Za-z0-9_-]+/invocations$`)

// invoker wakes the pusher through Lambda's Invoke API. This one call does not
// justify the AWS SDK, which every cold start would have to load.
type invoker struct {
	url *url.URL
}

func newInvoker(address string) (*invoker, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || !invokePath.MatchString(u.RequestURI()) {
		return nil, errors.New("DIBSQ_PUSHER_URL must be the pusher's invoke URL, " +
			"https://lambda.REGION.amazonaws.com/2015-03-31/functions/NAME/invocations")
	}
	return &invoker{url: u}, nil
}

// wake returns once Lambda has queued the event. It does not wait for the pusher to run.
func (i *invoker) wake(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, i.url.String(), strings.NewReader(wakeEvent))
	if err != nil {
		return err
	}
	request.Header.Set("X-Amz-Invocation-Type", "Event")
	signV4(request, wakeEvent, time.Now().UTC())
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// Only the error's type is reported. The text of a signature error quotes the session token.
	if response.StatusCode != http.StatusAccepted {
		return fmt.Errorf("the Invoke API answered %s %s", response.Status, response.Header.Get("X-Amzn-Errortype"))
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// signV4 signs a request that has no query, with the credentials that Lambda gives the function's role.
func signV4(request *http.Request, body string, now time.Time) {
	const algorithm = "AWS4-HMAC-SHA256"
	timestamp := now.Format("20060102T150405Z")
	request.Header.Set("X-Amz-Date", timestamp)
	request.Header.Set("X-Amz-Security-Token", os.Getenv("AWS_SESSION_TOKEN"))

	names := []string{"host", "x-amz-date", "x-amz-invocation-type", "x-amz-security-token"}
	lines := []string{request.Method, request.URL.Path, "", "host:" + request.Host}
	for _, name := range names[1:] {
		lines = append(lines, name+":"+request.Header.Get(name))
	}
	signedNames := strings.Join(names, ";")
	canonical := strings.Join(append(lines, "", signedNames, hexDigest(body)), "\n")

	scope := strings.Join([]string{timestamp[:8], os.Getenv("AWS_REGION"), "lambda", "aws4_request"}, "/")
	key := []byte("AWS4" + os.Getenv("AWS_SECRET_ACCESS_KEY"))
	for part := range strings.SplitSeq(scope, "/") {
		key = hmacOf(key, part)
	}
	signature := hmacOf(key, strings.Join([]string{algorithm, timestamp, scope, hexDigest(canonical)}, "\n"))
	request.Header.Set("Authorization", fmt.Sprintf("%s Credential=%s/%s, SignedHeaders=%s, Signature=%x",
		algorithm, os.Getenv("AWS_ACCESS_KEY_ID"), scope, signedNames, signature))
}

func hexDigest(text string) string {
	digest := sha256.Sum256([]byte(text))
	return hex.EncodeToString(digest[:])
}

func hmacOf(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
