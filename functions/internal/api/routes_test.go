package api

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// test/suite checks each request and reply against openapi.yaml. This checks the list of operations.
func TestOpenAPIFileListsExactlyTheRoutes(t *testing.T) {
	text, err := os.ReadFile("../../../docs/openapi.yaml")
	require.NoError(t, err)
	var document struct {
		Paths      map[string]map[string]yaml.Node
		Components struct {
			Parameters map[string]struct{ Name, In string }
		}
	}
	require.NoError(t, yaml.Unmarshal(text, &document))

	var documented, served []string
	for path, item := range document.Paths {
		delete(item, "parameters")
		for method, node := range item {
			var op struct {
				ID         string `yaml:"operationId"`
				Parameters []struct {
					Name, In string
					Ref      string `yaml:"$ref"`
				}
			}
			require.NoError(t, node.Decode(&op))
			var parameters []string
			for _, p := range op.Parameters {
				if p.Ref != "" {
					shared := document.Components.Parameters[p.Ref[strings.LastIndex(p.Ref, "/")+1:]]
					p.Name, p.In = shared.Name, shared.In
				}
				if p.In == "query" {
					parameters = append(parameters, p.Name)
				}
			}
			documented = append(documented, fmt.Sprint(strings.ToUpper(method), path, op.ID, slices.Sorted(slices.Values(parameters))))
		}
	}
	for path, methods := range routes {
		for method, op := range methods {
			served = append(served, fmt.Sprint(method, "/"+path, op.name, slices.Sorted(slices.Values(op.parameters))))
		}
	}
	require.ElementsMatch(t, documented, served)
}
