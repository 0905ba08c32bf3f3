package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/local/internal/logs"
	"github.com/dibsq/dibsq/local/internal/metrics"
	"github.com/dibsq/dibsq/local/internal/server"
	"github.com/dibsq/dibsq/sql/sqlite"
)

type serveCommand struct {
	Listen          string         `env:"DIBSQ_LISTEN" default:"127.0.0.1:10001" placeholder:"HOST:PORT" help:"Address to listen on (default: ${default})."`
	DB              string         `env:"DIBSQ_DB" default:"dibsq.db" placeholder:"FILE|URL" help:"A file, :memory:, or a libSQL URL whose token is in DIBSQ_DB_TOKEN (default: ${default})."`
	Region          string         `placeholder:"NAME" help:"Region in the resource names of RAM policies (default: local) ($$DIBSQ_REGION)."`
	LeasePastExpiry *bool          `help:"Let an Azure update hide a message beyond its expiry, as the live service does ($$DIBSQ_LEASE_PAST_EXPIRY)."`
	AllowDevKey     bool           `env:"DIBSQ_ALLOW_DEV_KEY" help:"Listen beyond loopback even with the public development key."`
	TLSCert         string         `env:"DIBSQ_TLS_CERT" and:"tls" placeholder:"FILE" help:"PEM certificate chain, to serve HTTPS."`
	TLSKey          string         `env:"DIBSQ_TLS_KEY" and:"tls" placeholder:"FILE" help:"PEM private key of that certificate."`
	TrustedProxies  []netip.Prefix `env:"DIBSQ_TRUSTED_PROXIES" placeholder:"CIDR" help:"Networks whose X-Forwarded-For and X-Forwarded-Proto are believed."`
	MetricsListen   string         `env:"DIBSQ_METRICS_LISTEN" placeholder:"HOST:PORT" help:"Serve Prometheus metrics, with queue names and without a key, on this other address."`
	LogLevel        slog.Level     `env:"DIBSQ_LOG_LEVEL" default:"info" placeholder:"LEVEL" help:"info logs every request, and warn only failures (default: ${default})."`
	LogFormat       string         `env:"DIBSQ_LOG_FORMAT" default:"text" enum:"text,json" help:"text or json."`
}

func (*serveCommand) Help() string {
	return `Keys have no flags, since other users can read a command line. They come from DIBSQ_ACCOUNTS ("name:key[:key2];name:key") and DIBSQ_USERS. Without accounts, Azure's public development account is served on loopback.

Examples:

    dibsq serve
    DIBSQ_ACCOUNTS="myaccount:$KEY" dibsq serve --listen :10001 --db /var/lib/dibsq/dibsq.db`
}

func (c *serveCommand) Run(ctx context.Context) (err error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	// Go would otherwise end the process when standard output or error is a closed pipe.
	signal.Ignore(syscall.SIGPIPE)
	stdout, stderr := logs.NewWriter(os.Stdout), logs.NewWriter(os.Stderr)
	defer stdout.Close()
	defer stderr.Close()

	config, err := c.config(stderr)
	if err != nil {
		return err
	}
	config.Draining = ctx.Done()

	// The database is opened last, so that no other mistake creates or touches it.
	listener, err := server.Listen(c.Listen, c.TLSCert, c.TLSKey)
	if err != nil {
		return err
	}
	defer listener.Close()
	if !listener.IsLoopback() && !c.AllowDevKey && slices.ContainsFunc(config.Accounts, hasDevKey) {
		return fmt.Errorf("%s is open to the network, and the development key is public; set DIBSQ_ACCOUNTS, or pass --allow-dev-key", c.Listen)
	}
	var meters *metrics.Listener
	if c.MetricsListen != "" {
		if meters, err = metrics.Listen(c.MetricsListen); err != nil {
			return err
		}
		defer meters.Close()
		config.Observer = meters.Observer()
	}
	db, err := openStore(ctx, c.DB)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	handler, err := functions.New(config, db)
	if err != nil {
		return err
	}

	if meters != nil {
		if file, ok := db.(*sqlite.Store); ok {
			file.OnCommit(meters.Committed)
		}
		meters.Start(handler, config.Accounts)
		config.Logger.Info("serving metrics", "url", meters.URL())
	}
	fmt.Fprint(stdout, greeting(listener.URL(), c.DB, config.Accounts))
	return server.Run(ctx, listener, handler, c.TrustedProxies, config.Logger)
}

func (c *serveCommand) config(log *logs.Writer) (functions.Config, error) {
	config, err := functions.ConfigFromEnv(os.Getenv)
	if err != nil {
		return config, err
	}
	if len(config.Accounts) == 0 {
		config.Accounts = []functions.Account{functions.DevAccount()}
	}
	config.Region = cmp.Or(c.Region, config.Region)
	if c.LeasePastExpiry != nil {
		config.LeasePastExpiry = *c.LeasePastExpiry
	}
	options := &slog.HandlerOptions{Level: c.LogLevel}
	config.Logger = slog.New(slog.NewTextHandler(log, options))
	if c.LogFormat == "json" {
		config.Logger = slog.New(slog.NewJSONHandler(log, options))
	}
	log.OnResume(func(dropped int64) {
		config.Logger.Error("the log was not being read, so records were dropped", "dropped", dropped)
	})
	return config, config.Validate()
}

func hasDevKey(account functions.Account) bool {
	return slices.Contains(account.Keys, functions.DevAccount().Keys[0])
}
