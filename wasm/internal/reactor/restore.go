package reactor

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"database/sql/driver"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/internal/hosted"
)

// restorePoint is the body of a request to restore a database. It has one of its fields.
type restorePoint struct {
	Time     time.Time `json:"time"`
	Bookmark string    `json:"bookmark"`
}

// restore checks a request to put an account's database back to an earlier
// point. It answers with that point, as a Unix millisecond or a bookmark, or
// else with null and a refusal. The restore itself is the host's to do. It does
// not use the database, which may be the very thing that is broken.
func (r *Reactor) restore(args *arguments) ([]driver.Value, error) {
	account, request := args.wrappedRequest()
	if args.err != nil {
		return nil, args.err
	}
	config, err := r.config()
	if err != nil {
		return nil, err
	}
	var point restorePoint
	reply := hosted.Serve(context.Background(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case new(http.CrossOriginProtection).Check(r) != nil:
			writeProblem(w, http.StatusForbidden, apiv1.CodeForbidden, "a page of another origin may not restore an account")
		case !hasKeyOf(r, config.Accounts, account):
			writeProblem(w, http.StatusUnauthorized, apiv1.CodeUnauthorized,
				"a restore needs the account's name and its own key as HTTP Basic credentials")
		case r.Method != http.MethodPost || !point.parse(request.Body):
			writeProblem(w, http.StatusBadRequest, apiv1.CodeInvalid,
				`POST either {"time": "2026-01-31T12:00:00Z"} or {"bookmark": "..."}`)
		}
	}), request)
	switch {
	case reply.Status != 0:
		return appendReply([]driver.Value{nil}, reply), nil
	case point.Bookmark != "":
		return []driver.Value{point.Bookmark}, nil
	}
	return []driver.Value{point.Time.UnixMilli()}, nil
}

func (p *restorePoint) parse(body []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	return decoder.Decode(p) == nil && p.Time.IsZero() != (p.Bookmark == "")
}

// hasKeyOf refuses users' keys, since a restore reaches every queue and no policy can grant that.
func hasKeyOf(r *http.Request, accounts []functions.Account, account string) bool {
	name, secret, _ := r.BasicAuth()
	offered := sha256.Sum256([]byte(secret))
	return name == account && slices.ContainsFunc(accounts, func(a functions.Account) bool {
		return a.Name == account && slices.ContainsFunc(a.Keys, func(key string) bool {
			known := sha256.Sum256([]byte(key))
			return subtle.ConstantTimeCompare(known[:], offered[:]) == 1
		})
	})
}

func writeProblem(w http.ResponseWriter, status int, code, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	// A Problem always encodes.
	_ = json.NewEncoder(w).Encode(apiv1.Problem{Title: http.StatusText(status), Status: status, Code: code, Detail: detail})
}
