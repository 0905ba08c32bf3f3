package docs

import (
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

func TestOpenAPIFileIsValid(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromFile(harness.Path("docs", "openapi.yaml"))
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))
}
