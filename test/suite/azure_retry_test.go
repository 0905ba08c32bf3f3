package suite

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestAzureSDKsOwnRetryKeepsTheLeaseGivenARequestIDPolicy(t *testing.T) {
	target, q := start(t)
	q.Put(t, "job", "")
	held := q.Get(t, "")[0]
	var tries atomic.Int64
	lossy := harness.NewProxy(t, target.URL)
	lossy.Meddle(func(w http.ResponseWriter, r *http.Request, body []byte, forward func([]byte) harness.Reply) {
		if tries.Add(1) == 1 {
			forward(body)
			harness.HangUp()
		}
		harness.PassOn(w, r, body, forward)
	})

	options := &azqueue.ClientOptions{}
	options.PerCallPolicies = []policy.Policy{runtime.NewRequestIDPolicy()}
	options.Retry.RetryDelay = time.Millisecond // the client turns a delay of 0 into its maximum, a minute
	client, err := azqueue.NewQueueClientWithSharedKeyCredential(lossy.URL+"/"+q.Account.Name+"/"+q.Name, credential(t, q.Account), options)
	require.NoError(t, err)
	lease, err := client.UpdateMessage(t.Context(), held.ID, held.Receipt, "job", &azqueue.UpdateMessageOptions{VisibilityTimeout: new(int32(60))})
	require.NoError(t, err)
	require.EqualValues(t, 2, tries.Load())
	held.Receipt = *lease.PopReceipt
	require.Equal(t, 204, q.Delete(t, held).Status)
}
