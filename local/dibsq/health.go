package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/dibsq/dibsq/internal/apiclient"
	"github.com/dibsq/dibsq/internal/apiv1"
)

const (
	healthTimeout  = 5 * time.Second
	healthInterval = 100 * time.Millisecond
)

type healthCommand struct {
	Wait seconds `placeholder:"DURATION" help:"Keep trying for this long, such as 30s, while the server starts."`
	URL  string  `env:"DIBSQ_URL" default:"http://127.0.0.1:10001" placeholder:"URL" help:"The address of the dibsq server (default: ${default})."`
	output
}

func (*healthCommand) Help() string {
	return `It needs no key, and no shell or curl, so it suits a container's health check. A server whose store is full counts as healthy, because its consumers must still reach it.

Example:

    dibsq serve --testing &
    dibsq health --wait 30s`
}

func (c *healthCommand) Run(ctx context.Context) error {
	api, err := apiclient.New(c.URL, "", "", nil)
	if err != nil {
		return usage("--url (DIBSQ_URL): %w", err)
	}
	for deadline := time.Now().Add(c.Wait.duration()); ; time.Sleep(healthInterval) {
		status, err := checkHealth(ctx, api.URL.String())
		if err == nil {
			return c.say(map[string]string{"status": status}, "%s", status)
		}
		if time.Now().After(deadline) {
			return err
		}
	}
}

func checkHealth(ctx context.Context, origin string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, origin+"/_dibsq/health", nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", fmt.Errorf("%w at %s: %w", apiclient.ErrNoAnswer, origin, errors.Unwrap(err))
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 512)) // A body that is cut short matches nothing below.
	switch text := strings.TrimSpace(string(body)); {
	case response.StatusCode == http.StatusOK && (text == "ok" || strings.HasPrefix(text, "full:")):
		return text, nil
	case response.StatusCode == http.StatusServiceUnavailable && strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain"):
		return "", &apiv1.Problem{Status: response.StatusCode, Code: apiv1.CodeBusy, Detail: origin + " is not healthy: " + text}
	}
	// A proxy's own page may well come with a 200.
	return "", fmt.Errorf("%w at %s: something else answered %s", apiclient.ErrNoAnswer, origin, response.Status)
}
