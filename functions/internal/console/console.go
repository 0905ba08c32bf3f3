// Package console serves the web console: static files that do all their work through the JSON API.
package console

import (
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/dibsq/dibsq/functions/internal/wire"
)

// Root is the console's path.
const Root = "/_dibsq/"

// Trusted Types make it an error to turn a string into markup, so a message can only ever be text.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

//go:embed static
var static embed.FS

// Package mime is not used, because its answers depend on the machine's own files.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8",
	".svg": "image/svg+xml", ".json": "application/json",
}

// Credentials sign in to an account.
type Credentials struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

// Console is a wire.Dialect.
type Console struct {
	// Public may be nil. It is an account whose key is no secret, which the sign-in page offers with one click.
	Public *Credentials
}

// Serve implements wire.Dialect.
func (c Console) Serve(call *wire.Call) error {
	name, inside := strings.CutPrefix(call.Path(), Root)
	if !inside {
		call.SetHeader("Location", Root)
		return call.Reply(http.StatusFound)
	}
	if name == "" {
		name = "index.html"
	}
	content, err := static.ReadFile("static/" + name)
	if name == "public-account.json" {
		content, err = json.Marshal(c.Public)
	}
	if err != nil {
		return call.ReplyWith(http.StatusNotFound, wire.PlainText, []byte("not found; the console is at "+Root+"\n"))
	}
	if method := call.Request.Method; method != http.MethodGet && method != http.MethodHead {
		call.SetHeader("Allow", "GET, HEAD")
		return call.Reply(http.StatusMethodNotAllowed)
	}

	tag := fmt.Sprintf(`"%.12x"`, sha256.Sum256(content))
	call.SetHeader("ETag", tag)
	call.SetHeader("Cache-Control", "no-cache")
	call.SetHeader("Content-Security-Policy", policy)
	call.SetHeader("X-Content-Type-Options", "nosniff")
	if strings.Contains(call.Request.Header.Get("If-None-Match"), tag) {
		return call.Reply(http.StatusNotModified)
	}
	return call.ReplyWith(http.StatusOK, contentTypes[path.Ext(name)], content)
}

// Fail implements wire.Dialect.
func (Console) Fail(call *wire.Call, _ error) {
	_ = call.ReplyWith(http.StatusInternalServerError, wire.PlainText, []byte("the console failed\n"))
}
