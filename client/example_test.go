package client_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http/httptest"
	"strconv"
	"time"

	"github.com/dibsq/dibsq/client"
	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/sql/sqlite"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// connect stands in for client.FromEnv, so that the examples need no server of yours.
func connect() (c *client.Client, stop func()) {
	db := must(sqlite.Open(context.Background(), ":memory:"))
	server := httptest.NewServer(must(functions.New(functions.Config{Accounts: []functions.Account{functions.DevAccount()}}, db)))
	return must(client.New(client.Config{URL: server.URL})), func() {
		server.Close()
		check(db.Close())
	}
}

func Example() {
	ctx := context.Background()
	c, stop := connect()
	defer stop()

	check(c.CreateQueue(ctx, "orders", client.Settings{MaxReceives: 5}))
	for _, event := range []string{"placed", "paid", "paid", "shipped"} {
		must(c.Send(ctx, "orders", client.Draft{Body: event, Group: "order-42", DedupID: "order-42-" + event}))
	}

	// A group's jobs run one at a time and in order, whatever the concurrency.
	check(c.Consume(ctx, "orders", client.ConsumeOptions{Concurrency: 8, Drain: true}, func(_ context.Context, job *client.Job) error {
		fmt.Println(job.Group, job.Body)
		return nil
	}))
	// Output:
	// order-42 placed
	// order-42 paid
	// order-42 shipped
}

func ExamplePermanent() {
	ctx := context.Background()
	c, stop := connect()
	defer stop()
	check(c.CreateQueue(ctx, "resize", client.Settings{}))
	must(c.Send(ctx, "resize", client.Draft{Body: "forty-two"}))

	options := client.ConsumeOptions{Drain: true, Logger: slog.New(slog.DiscardHandler)}
	check(c.Consume(ctx, "resize", options, func(_ context.Context, job *client.Job) error {
		_, err := strconv.Atoi(job.Body)
		return client.Permanent(err) // a retry would fail in the same way
	}))

	dead := must(c.Receive(ctx, "resize-poison", client.ReceiveOptions{}))
	fmt.Println(dead[0].LastError)
	// Output: strconv.Atoi: parsing "forty-two": invalid syntax
}

// Without Consume, the caller looks after the lease. Each extension replaces the receipt.
func ExampleClient_Extend() {
	ctx := context.Background()
	c, stop := connect()
	defer stop()
	check(c.CreateQueue(ctx, "jobs", client.Settings{}))
	must(c.Send(ctx, "jobs", client.Draft{Body: "resize 42"}))

	m := must(c.Receive(ctx, "jobs", client.ReceiveOptions{Wait: 20 * time.Second}))[0]
	receipt := must(c.Extend(ctx, "jobs", m.Receipt, 5*time.Minute))
	fmt.Println("old receipt works:", c.Delete(ctx, "jobs", m.Receipt) == nil)
	fmt.Println("new receipt works:", c.Delete(ctx, "jobs", receipt) == nil)
	// Output:
	// old receipt works: false
	// new receipt works: true
}
