package jobs

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/dibsq/dibsq/internal/apiv1"
)

// GuardCommand is the hidden command of this program that calls Guard.
const GuardCommand = "guard-job"

// Command returns a Worker's Start for a program and its arguments. No shell is
// involved, and a message reaches the program only on its standard input.
func Command(queue string, argv []string) (func(apiv1.Message) (Process, error), error) {
	if _, err := exec.LookPath(argv[0]); err != nil {
		return nil, err
	}
	return func(m apiv1.Message) (Process, error) {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(m.Body), os.Stdout, os.Stderr
		cmd.Env = append(os.Environ(),
			"DIBSQ_QUEUE="+queue, "DIBSQ_MESSAGE_ID="+m.ID, "DIBSQ_RECEIVE_COUNT="+strconv.FormatInt(m.ReceiveCount, 10))
		cmd.WaitDelay = 100 * time.Millisecond // for a child that holds the input open and does not read it
		return startGroup(cmd)
	}, nil
}

// waitFor goes by the exit status alone.
func waitFor(cmd *exec.Cmd) error {
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}
