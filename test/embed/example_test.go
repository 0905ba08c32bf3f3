// Package embed uses dibsq as a library, with official SDKs as its clients.
package embed

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/sql/sqlite"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// A program can embed the handler, on a store and a clock of its own. Tests will find package dibsqtest shorter.
func Example() {
	ctx := context.Background()
	var skipped atomic.Int64
	account := functions.DevAccount()

	db := must(sqlite.Open(ctx, ":memory:"))
	defer db.Close()
	server := httptest.NewServer(must(functions.New(functions.Config{
		Accounts: []functions.Account{account},
		Now:      func() time.Time { return time.Now().Add(time.Duration(skipped.Load())) },
	}, db)))
	defer server.Close()

	key := must(azqueue.NewSharedKeyCredential(account.Name, account.Keys[0]))
	jobs := must(azqueue.NewQueueClientWithSharedKeyCredential(server.URL+"/"+account.Name+"/jobs", key, nil))
	must(jobs.Create(ctx, nil))
	must(jobs.EnqueueMessage(ctx, "resize 42", nil))

	fmt.Println(len(must(jobs.DequeueMessage(ctx, nil)).Messages), "received")
	fmt.Println(len(must(jobs.DequeueMessage(ctx, nil)).Messages), "during the lease")
	skipped.Add(int64(24 * time.Hour))
	fmt.Println(len(must(jobs.DequeueMessage(ctx, nil)).Messages), "after it")
	// Output:
	// 1 received
	// 0 during the lease
	// 1 after it
}
