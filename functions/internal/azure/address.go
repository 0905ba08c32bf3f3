package azure

import (
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/dibsq/dibsq/functions/internal/account"
	"github.com/dibsq/dibsq/functions/internal/ascii"
)

// address is what a request's host and path name.
type address struct {
	account   *account.Account
	secondary bool
	// base is the path up to the account's queues: "/" in host style.
	base string
	// segments follow base: the queue, "messages" and the message's id.
	segments []string
}

// resolve finds the account in the host or in the path's first segment. If
// neither names one, the request is for the first account. That lets clients
// leave the account out under a DNS name, where the SDKs assume that the path
// starts with the queue when they sign a SAS.
func resolve(accounts *account.Directory, hostLabel, path string) (address, error) {
	a := address{base: "/", segments: strings.Split(strings.TrimPrefix(path, "/"), "/")}
	for i, segment := range a.segments {
		var err error
		if a.segments[i], err = url.PathUnescape(segment); err != nil {
			return address{}, errInvalidURI
		}
	}
	names := func(label string) bool {
		name, secondary := strings.CutSuffix(label, "-secondary")
		a.account = accounts.Account(name)
		a.secondary = secondary && a.account != nil
		return a.account != nil
	}
	switch {
	case names(hostLabel):
	case names(a.segments[0]):
		a.base, a.segments = "/"+a.segments[0]+"/", a.segments[1:]
	default:
		a.account = accounts.First()
	}
	// "/{queue}/" is the queue, but "/{queue}/messages/" is a message with no id.
	if last := len(a.segments) - 1; last >= 0 && last < 2 && a.segments[last] == "" {
		a.segments = a.segments[:last]
	}
	return a, nil
}

func (a address) queueName() string {
	if len(a.segments) == 0 {
		return ""
	}
	return a.segments[0]
}

func (a address) messageID() string { return a.segments[2] }

var queueNameCharacters = ascii.SetOf(ascii.Lower, ascii.Digits, "-")

func checkQueueName(name string) error {
	if length := utf8.RuneCountInString(name); length < 3 || length > 63 {
		return errNameLength
	}
	if !queueNameCharacters.Spans(name) || !ascii.OnlySeparates(name, "-") {
		return errNameForm
	}
	return nil
}
