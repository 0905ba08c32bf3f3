package node

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestSQSClientsInBothProtocols(t *testing.T) {
	t.Parallel()
	target := harness.New(t)
	env := []string{
		"DIBSQ_URL=" + target.URL, "DIBSQ_ACCOUNT=" + target.Account().Name, "DIBSQ_KEY=" + target.Account().Keys[0],
		"AWS_EC2_METADATA_DISABLED=true",
	}
	output := harness.Output(t, harness.Command(env, "node", "--test", "--test-reporter=tap", "test/node/sqs.test.js"))
	require.Regexp(t, `# pass [1-9]`, output)
}
