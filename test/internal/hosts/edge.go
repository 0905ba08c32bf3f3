package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// The service named "internet" carries pushes. It may reach this machine's loopback addresses, and no others.
const workerdConfig = `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  sockets = [(name = "http", address = %q, http = (), service = "dibsq")],
  services = [
    (name = "internet", network = (allow = ["127.0.0.0/8", "::1/128"])),
    (name = "disk", disk = (path = %q, writable = true)),
    (name = "dibsq", worker = (
      compatibilityDate = "2026-04-01",
      compatibilityFlags = ["enable_request_signal"],
      modules = [%s],
      bindings = [(name = "ACCOUNTS", durableObjectNamespace = "Account")%s],
      durableObjectNamespaces = [(className = "Account", uniqueKey = "accounts", enableSql = true)],
      durableObjectStorage = (localDisk = "disk"),
    )),
  ],
);
`

// Bundle is a folder with what wrangler would upload.
type Bundle struct {
	Dir string
	// Entry is the module in Dir that handles requests.
	Entry string
}

// BundleWorker runs `wrangler deploy --dry-run`, offline, over dist/edge.wasm.
func BundleWorker(dir string) (Bundle, error) { return bundleCheckout(harness.Path(), dir) }

func bundleCheckout(checkout, dir string) (Bundle, error) {
	if err := os.RemoveAll(dir); err != nil {
		return Bundle{}, err
	}
	offline := []string{
		"WRANGLER_SEND_METRICS=false", "WRANGLER_HIDE_BANNER=true", "WRANGLER_SEND_ERROR_REPORTS=false", "CLOUDFLARE_CF_FETCH_ENABLED=false",
	}
	cmd := harness.Command(offline, harness.Path("wasm", "worker", "node_modules", ".bin", "wrangler"), "deploy", "--dry-run", "--outdir", dir)
	cmd.Dir = filepath.Join(checkout, "wasm", "worker")
	if output, err := cmd.CombinedOutput(); err != nil {
		return Bundle{}, fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return Bundle{Dir: dir, Entry: "index.js"}, nil
}

// Serve runs the bundle under workerd.
func (b Bundle) Serve(o Options) (Host, error) {
	// The binary is run directly, since a kill would otherwise end only npm's wrapper.
	binaries, _ := filepath.Glob(harness.Path("test", "node_modules", "@cloudflare", "workerd-*", "bin", "workerd"))
	if len(binaries) == 0 {
		return Host{}, fmt.Errorf("workerd is not installed; run make test-tools")
	}
	config, err := b.writeConfig(o)
	if err != nil {
		return Host{}, err
	}
	cmd := harness.Command(o.Env, binaries[0], "serve", "--import-path", b.Dir, "--control-fd", "1", config)
	return o.launch(cmd, `"event":"listen".*"port":(\d+)`)
}

func (b Bundle) writeConfig(o Options) (string, error) {
	files, err := os.ReadDir(b.Dir)
	if err != nil {
		return "", err
	}
	module := func(name, kind string) string { return fmt.Sprintf("(name = %q, %s = embed %q)", name, kind, "/"+name) }
	modules := []string{module(b.Entry, "esModule")}
	for _, file := range files {
		if kind := map[string]string{".js": "esModule", ".wasm": "wasm"}[filepath.Ext(file.Name())]; kind != "" && file.Name() != b.Entry {
			modules = append(modules, module(file.Name(), kind))
		}
	}
	var bindings strings.Builder
	for _, entry := range o.Env {
		name, _, _ := strings.Cut(entry, "=")
		fmt.Fprintf(&bindings, ", (name = %q, fromEnvironment = %[1]q)", name)
	}
	path := filepath.Join(o.Data, "workerd.capnp")
	return path, os.WriteFile(path, fmt.Appendf(nil, workerdConfig, o.address(), o.Data, strings.Join(modules, ", "), &bindings), 0o600)
}
