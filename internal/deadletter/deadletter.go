// Package deadletter names default dead-letter queues, for the server and the CLI alike.
package deadletter

import "strings"

// DefaultQueue is where a queue's dead letters go if no setting says otherwise.
// A FIFO queue's name keeps its suffix, so that SQS takes the target for one too.
func DefaultQueue(name string) string {
	stem := strings.TrimSuffix(name, ".fifo")
	return stem + "-poison" + name[len(stem):]
}
