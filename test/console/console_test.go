// Package console drives the web console in Chromium.
package console

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
	"github.com/dibsq/dibsq/test/internal/hosts"
)

func TestMain(m *testing.M) {
	harness.Main(m, "make", "node", "chromium", "test/node_modules", "wasm/worker/node_modules")
}

// everything matches the names of all the browser tests.
const everything = "."

// otherHosts picks the tests for servers that differ from the local one only in their transport.
// The two that run every time cover signing in, each HTTP method, and the escaping of queries.
func otherHosts() string {
	if os.Getenv("DIBSQ_SOAK") != "" {
		return everything
	}
	return "^(settings, redrive|search by)"
}

func browse(t *testing.T, target *harness.Target, names string, env ...string) {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	require.NoError(t, err)
	env = append(env, "DIBSQ_URL="+target.URL, "DIBSQ_KEY="+target.Account().Keys[0], "CHROMIUM="+chromium)
	output := harness.Output(t, harness.Command(env, "node", "--test-reporter=tap", "--test-name-pattern="+names, "test/console/all.js"))
	require.Regexp(t, `# pass [1-9]`, output)
}

func TestConsoleOnTheLocalServer(t *testing.T) {
	t.Parallel()
	browse(t, harness.Serve(t, ":memory:", "--log-level", "warn").Target, everything)
}

func TestConsoleOverTLS(t *testing.T) {
	t.Parallel()
	// This server only lends its certificate, which is valid for 127.0.0.1.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "both.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	require.NoError(t, os.WriteFile(file, both, 0o600))

	server := harness.Serve(t, ":memory:", "--log-level", "warn", "--tls-cert", file, "--tls-key", file)
	require.Contains(t, server.URL, "https://")
	pin := sha256.Sum256(lender.Certificate().RawSubjectPublicKeyInfo)
	browse(t, server.Target, otherHosts(), "NODE_EXTRA_CA_CERTS="+file, "TRUSTED_SPKI="+base64.StdEncoding.EncodeToString(pin[:]))
}

func TestConsoleOnLambda(t *testing.T) {
	t.Parallel()
	harness.Make(t, "lambda")
	function, err := hosts.Lambda(hosts.ForTest(t), hosts.Start(t, hosts.LibSQL, hosts.ForTest(t)).URL)
	require.NoError(t, err)
	t.Cleanup(function.Stop)
	browse(t, harness.At(t, function.URL), otherHosts())
}

func TestConsoleOnWorkers(t *testing.T) {
	t.Parallel()
	browse(t, harness.At(t, hosts.Start(t, hosts.Worker(t).Serve, hosts.ForTest(t)).URL), otherHosts())
}
