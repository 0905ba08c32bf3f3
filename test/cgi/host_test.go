package cgi

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/dibsq/dibsq/test/internal/harness"
)

type program struct {
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

// compile keeps its result on disk, since compiling takes longer than all of the tests.
var compile = sync.OnceValues(func() (program, error) {
	cache, err := wazero.NewCompilationCacheWithDir(harness.Path("dist", "cache"))
	if err != nil {
		return program{}, err
	}
	binary, err := os.ReadFile(harness.Path("dist", "cgi.wasm"))
	if err != nil {
		return program{}, err
	}
	runtime := wazero.NewRuntimeWithConfig(context.Background(), wazero.NewRuntimeConfig().WithCompilationCache(cache))
	wasi_snapshot_preview1.MustInstantiate(context.Background(), runtime)
	module, err := runtime.CompileModule(context.Background(), binary)
	return program{runtime, module}, err
})

// gateway is a CGI host that gives each request a new instance, with folder as /data.
type gateway struct {
	program
	*harness.Target
	folder string
	// settings are added to the suites' own.
	settings map[string]string

	mu  sync.Mutex
	log string
}

func newGateway(t testing.TB, folder string) *gateway {
	harness.Make(t, "cgi-wasm")
	compiled, err := compile()
	require.NoError(t, err)
	g := &gateway{program: compiled, folder: folder}
	server := httptest.NewServer(g)
	t.Cleanup(server.Close)
	g.Target = harness.At(t, server.URL)
	return g
}

func (g *gateway) logged() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log
}

func variablesOf(r *http.Request) map[string]string {
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	variables := map[string]string{
		"SERVER_PROTOCOL": r.Proto, "REQUEST_METHOD": r.Method, "REQUEST_URI": r.RequestURI, "REMOTE_ADDR": address, "HTTP_HOST": r.Host,
		"CONTENT_LENGTH": strconv.FormatInt(r.ContentLength, 10), "CONTENT_TYPE": r.Header.Get("Content-Type"),
	}
	for name, values := range r.Header {
		if name != "Content-Type" && name != "Content-Length" {
			variables["HTTP_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))] = strings.Join(values, ", ")
		}
	}
	maps.Copy(variables, harness.Settings())
	return variables
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var stdout, stderr bytes.Buffer
	// wazero's default clocks and randomness are fakes.
	config := wazero.NewModuleConfig().WithName("").WithSysWalltime().WithSysNanotime().WithSysNanosleep().WithRandSource(rand.Reader).
		WithStdin(r.Body).WithStdout(&stdout).WithStderr(&stderr).WithFSConfig(wazero.NewFSConfig().WithDirMount(g.folder, "/data"))
	variables := variablesOf(r)
	maps.Copy(variables, g.settings)
	for name, value := range variables {
		config = config.WithEnv(name, value)
	}
	if instance, err := g.runtime.InstantiateModule(context.Background(), g.module, config); err == nil {
		_ = instance.Close(context.Background())
	}
	g.mu.Lock()
	g.log += stderr.String()
	g.mu.Unlock()

	output := bufio.NewReader(&stdout)
	header, err := textproto.NewReader(output).ReadMIMEHeader()
	code, _, _ := strings.Cut(header.Get("Status"), " ")
	status, _ := strconv.Atoi(code)
	if err != nil || status == 0 {
		http.Error(w, stderr.String(), http.StatusBadGateway)
		return
	}
	maps.Copy(w.Header(), header)
	w.WriteHeader(status)
	_, _ = io.Copy(w, output)
}
