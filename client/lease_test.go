package client_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/client"
	"github.com/dibsq/dibsq/internal/apiv1"
)

// workWatched is work that checks, every half second, that the server holds the
// message for at least as long as the job is told.
func (r *rig) workWatched(ctx context.Context, job *client.Job, d time.Duration) error {
	for end := time.Now().Add(d); time.Now().Before(end); {
		until, _ := job.HeldUntil()
		m, err := r.direct.Message(r.t.Context(), "jobs", job.ID)
		assert.NoError(r.t, err)
		assert.True(r.t, time.Now().Before(until), "the job ran outside its lease, at %s", r.elapsed())
		assert.False(r.t, m.VisibleAt.Before(until.Truncate(time.Millisecond)), "the job was promised more than the server gave, at %s", r.elapsed())
		if err := work(ctx, 500*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func TestALongJobKeepsItsLeaseThroughFaultsAndIsDeleted(t *testing.T) {
	for name, outage := range map[string]struct {
		from, to time.Duration
		fault
	}{
		"no fault":                       {},
		"a lost reply":                   {10 * time.Second, 11 * time.Second, dropReply},
		"a restart":                      {9 * time.Second, 16 * time.Second, refuseRequest},
		"a network that drops packets":   {9 * time.Second, 16 * time.Second, dropRequest},
		"a lost reply as the job ends":   {100 * time.Second, 101 * time.Second, dropReply},
		"a lost reply to the delete too": {101 * time.Second, 110 * time.Second, dropReply},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, client.Settings{}, func(t *testing.T, r *rig) {
				r.send("job")
				r.breakBetween(outage.from, outage.to, outage.fault)
				require.NoError(t, r.consume(t.Context(), client.ConsumeOptions{MaxJobs: 1}, func(ctx context.Context, job *client.Job) error {
					return r.workWatched(ctx, job, 102*time.Second)
				}))
				require.Empty(t, r.stored("jobs"))
			})
		})
	}
}

func TestAJobThatCannotBeRenewedIsStoppedBeforeItsLeaseEnds(t *testing.T) {
	for _, f := range []fault{dropRequest, dropReply, refuseRequest} {
		inRig(t, client.Settings{}, func(t *testing.T, r *rig) {
			r.send("job")
			r.breakBetween(15*time.Second, time.Hour, f)
			require.NoError(t, r.consume(t.Context(), client.ConsumeOptions{MaxJobs: 1}, func(ctx context.Context, job *client.Job) error {
				err := r.workWatched(ctx, job, time.Hour)
				// The last renewal that was answered was sent at 10 s, so the lease ends at 40 s.
				assert.Equal(t, 34*time.Second, r.elapsed())
				assert.ErrorContains(t, context.Cause(ctx), "could not be renewed")
				return err
			}))
			r.only("jobs")
		})
	}
}

func TestAMessageFromALongPollIsRenewedBeforeItsJobStarts(t *testing.T) {
	inRig(t, client.Settings{Delay: 4 * time.Second}, func(t *testing.T, r *rig) {
		r.send("job")
		options := client.ConsumeOptions{MaxJobs: 1, Lease: 2 * time.Second}
		require.NoError(t, r.consume(t.Context(), options, func(ctx context.Context, job *client.Job) error {
			return r.workWatched(ctx, job, 6*time.Second)
		}))
		require.Empty(t, r.stored("jobs"))
	})
}

func TestAMessageThatCannotBeRenewedBeforeItsJobStartsIsNotCharged(t *testing.T) {
	inRig(t, client.Settings{Delay: 4 * time.Second}, func(t *testing.T, r *rig) {
		r.send("job")
		r.breakBetween(0, 8*time.Second, refuseRequest)
		options := client.ConsumeOptions{MaxJobs: 1, Lease: 2 * time.Second}
		require.NoError(t, r.consume(t.Context(), options, func(_ context.Context, job *client.Job) error {
			assert.Equal(t, 1, job.ReceiveCount)
			assert.GreaterOrEqual(t, r.elapsed(), 8*time.Second)
			return nil
		}))
		require.Empty(t, r.stored("jobs"))
	})
}

func TestAJobWhoseLeaseIsTakenIsToldAtTheNextRenewal(t *testing.T) {
	inRig(t, client.Settings{}, func(t *testing.T, r *rig) {
		r.send("job")
		require.NoError(t, r.consume(t.Context(), client.ConsumeOptions{MaxJobs: 1}, func(ctx context.Context, job *client.Job) error {
			assert.NoError(t, r.direct.ReleaseMessage(ctx, "jobs", job.ID, true))
			_, err := r.direct.Receive(ctx, "jobs", apiv1.Receive{LeaseSeconds: new(int64(600))})
			assert.NoError(t, err)

			_, changed := job.HeldUntil()
			<-changed
			until, _ := job.HeldUntil()
			assert.Equal(t, 10*time.Second, until.Sub(r.began))
			assert.ErrorContains(t, context.Cause(ctx), "its lease was lost")
			return ctx.Err()
		}))
		m := r.only("jobs")
		require.Empty(t, m.LastError)
		require.Equal(t, 600*time.Second, m.VisibleAt.Sub(r.began), "the new holder's lease is untouched")
	})
}

func TestAJobThatIgnoresItsTimeLimitKeepsItsLeaseUntilItReturns(t *testing.T) {
	inRig(t, client.Settings{}, func(t *testing.T, r *rig) {
		r.send("job")
		options := client.ConsumeOptions{MaxJobs: 1, Timeout: 45 * time.Second}
		require.NoError(t, r.consume(t.Context(), options, func(ctx context.Context, job *client.Job) error {
			<-ctx.Done()
			assert.Equal(t, 45*time.Second, r.elapsed())
			assert.NoError(t, r.workWatched(t.Context(), job, time.Minute))
			return ctx.Err()
		}))
		require.Equal(t, "stopped at its time limit: context deadline exceeded", r.only("jobs").LastError)
	})
}
