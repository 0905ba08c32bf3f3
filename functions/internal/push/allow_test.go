package push

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// These tests only compare text. Nothing connects to the hosts that they name.
func TestAllowListComparesParsedOrigins(t *testing.T) {
	list, err := ParseAllowList("\uFEFFhttps://*.example.com, HTTPS://Hooks.Example.org/ ,\r\nhttp://127.0.0.1:*,http://[::1]:8080,")
	require.NoError(t, err)
	for _, address := range []string{
		"https://app.example.com", "https://a.b.example.com:443/x?y=z", "HTTPS://APP.EXAMPLE.COM/", "https://hooks.example.org/a#b",
		"http://127.0.0.1", "http://127.0.0.1:65535/", "http://[::1]:8080/",
	} {
		require.NoError(t, list.check(address), address)
	}
	for _, address := range []string{
		"", "app.example.com", "//app.example.com", "https:app.example.com", "ftp://app.example.com", "http://app.example.com",
		"https://example.com", "https://.example.com", "https://notexample.com", "https://app.example.com.other.test",
		"https://app.example.com:8443", "https://app.example.com:80", "https://sub.hooks.example.org", "https://*.example.com",
		"https://user:hush@app.example.com", "https://@app.example.com", "https://app.example.com@other.test",
		"https://other.test/app.example.com", "https://other.test#.example.com", "https://other.test?.example.com",
		`https://other.test\.example.com`, "https://other.test%2f.example.com", "https://other.test\t.example.com",
		"https://other.test\uFF0F.example.com", "https://hoo\u212As.example.org",
		"http://127.0.0.10", "http://127.0.0.1.other.test", "http://127.0.0.1:0", "http://127.0.0.1:65536", "http://127.0.0.1:80@other.test",
		"https://127.0.0.1", "http://[::1]:8081", "http://[::1%25lo]:8080",
	} {
		err := list.check(address)
		require.ErrorContains(t, err, "DIBSQ_PUSH_ALLOW", address)
		require.NotContains(t, err.Error(), "hush")
	}
	require.ErrorContains(t, list.check("https://app.example.com/"+strings.Repeat("x", maxURLBytes)), "longer than 2048 bytes")
	require.ErrorContains(t, AllowList{}.check("https://app.example.com"), "set DIBSQ_PUSH_ALLOW")
}

func TestAllowListNamesABadEntry(t *testing.T) {
	for entry, cause := range map[string]string{
		"example.com":                   "http:// or https://",
		"*":                             "http:// or https://",
		"https://*":                     "its host",
		"https://app*.example.com":      "its host",
		"https://example.com/hook":      "a path",
		"https://user:hush@example.com": "a password",
		"https://example.com:99999":     "its port",
	} {
		_, err := ParseAllowList("http://127.0.0.1:*," + entry)
		require.ErrorContains(t, err, "entry 2", entry)
		require.ErrorContains(t, err, cause, entry)
		require.NotContains(t, err.Error(), "hush")
	}
}
