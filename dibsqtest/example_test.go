package dibsqtest_test

import (
	"context"
	"fmt"
	"time"

	"github.com/dibsq/dibsq/client"
	"github.com/dibsq/dibsq/dibsqtest"
)

// A test can let a day pass without sleeping. Here t is the test's *testing.T.
func ExampleServer_Advance() {
	ctx := context.Background()
	server := dibsqtest.Start(t)
	if err := server.Client.CreateQueue(ctx, "reminders", client.Settings{}); err != nil {
		t.Fatal(err)
	}
	if _, err := server.Client.Send(ctx, "reminders", client.Draft{Body: "renew", Delay: 24 * time.Hour}); err != nil {
		t.Fatal(err)
	}

	for _, step := range []time.Duration{23 * time.Hour, time.Hour} {
		server.Advance(step)
		messages, err := server.Client.Receive(ctx, "reminders", client.ReceiveOptions{})
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println(len(messages), "received")
	}
	// Output:
	// 0 received
	// 1 received
}

// The code under test can use the server's own client, or any SDK with the server's URL and keys.
func ExampleStart() {
	ctx := context.Background()
	server := dibsqtest.Start(t)
	if err := server.Client.CreateQueue(ctx, "jobs", client.Settings{}); err != nil {
		t.Fatal(err)
	}
	if _, err := server.Client.Send(ctx, "jobs", client.Draft{Body: "resize 42"}); err != nil {
		t.Fatal(err)
	}
	counts, err := server.Client.Counts(ctx, "jobs")
	fmt.Println(counts.Ready, err)
	// Output: 1 <nil>
}
