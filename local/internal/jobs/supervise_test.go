package jobs

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// program is a process and its lease, on synctest's clock.
type program struct {
	takes          time.Duration
	ignoresSIGTERM bool

	exit chan error
	// ends feeds HeldUntil, and guardKillsAt records the last KillAfter.
	ends         chan time.Time
	changed      chan struct{}
	guardKillsAt time.Time
}

func (p *program) Wait() error {
	select {
	case <-time.After(p.takes):
		return nil
	case err := <-p.exit:
		return err
	}
}

func (p *program) Terminate() {
	if !p.ignoresSIGTERM {
		p.exit <- nil // like a script that traps the signal and exits with 0
	}
}

func (p *program) Kill()                                   { p.exit <- errors.New("killed") }
func (p *program) KillAfter(d time.Duration)               { p.guardKillsAt = time.Now().Add(d) }
func (p *program) HeldUntil() (time.Time, <-chan struct{}) { return <-p.ends, p.changed }

func TestAProgramIsStoppedAndKilledOnTime(t *testing.T) {
	const s, never = time.Second, time.Hour
	told := errors.New("told to stop")
	for name, c := range map[string]struct {
		program
		// The lease ends at 30 s, until it is moved to movedTo at movedAt.
		toldAt, movedAt, movedTo time.Duration
		endsAt, guardAt          time.Duration
		err                      error
	}{
		"it outlives its first lease":        {program{takes: 35 * s}, never, 10 * s, 40 * s, 35 * s, 37 * s, nil},
		"it exits with 0 when told to stop":  {program{takes: never}, 8 * s, never, 0, 8 * s, 27 * s, told},
		"it is killed after the grace":       {program{takes: never, ignoresSIGTERM: true}, 8 * s, never, 0, 13 * s, 27 * s, told},
		"it is killed before its lease ends": {program{takes: never, ignoresSIGTERM: true}, 24 * s, never, 0, 27 * s, 27 * s, told},
		"it is killed when the lease is lost": {
			program{takes: never, ignoresSIGTERM: true}, 9 * s, 10 * s, 10 * s, 10 * s, 7 * s, told,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p, began := &c.program, time.Now()
				p.exit, p.ends, p.changed = make(chan error, 3), make(chan time.Time, 2), make(chan struct{}, 1)
				p.ends <- began.Add(30 * s)
				p.ends <- began.Add(c.movedTo)
				time.AfterFunc(c.movedAt, func() { p.changed <- struct{}{} })
				ctx, cancel := context.WithTimeoutCause(t.Context(), c.toldAt, told)
				defer cancel()

				require.Equal(t, c.err, supervise(ctx, p, p, killMargin(30*s)))
				require.Equal(t, c.endsAt, time.Since(began))
				require.Equal(t, c.guardAt, p.guardKillsAt.Sub(began))
			})
		})
	}
}
