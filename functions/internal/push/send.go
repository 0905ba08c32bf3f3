package push

import (
	"context"
	"errors"
	"time"
)

var errNotRenewed = errors.New("its lease could not be renewed in time")

// send makes one request, keeps its lease while it is open, and judges the reply.
func (r *runner) send(request Request) verdict {
	ticket := request.Ticket
	open, abort := context.WithCancelCause(r.requests)
	replied := make(chan Reply, 1)
	go func() {
		replied <- r.post(open, request)
		abort(nil)
	}()
	r.keepLease(open, abort, ticket)
	reply := <-replied

	v := judge(ticket, reply)
	if v.outcome != delivered && reply.Error != "" && errors.Is(context.Cause(open), errStopping) {
		// This is not the fault of the message or of the receiver.
		return verdict{outcome: deferred}
	}
	return v
}

// store stores a verdict, even if the runner is stopping.
func (r *runner) store(ticket *Ticket, v verdict) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.requests), storeTimeout)
	defer cancel()
	if err := r.settle(ctx, ticket, v); err != nil {
		r.Logger.Error("push could not store its outcome, so the message returns when its lease lapses",
			"account", ticket.Queue.Account, "queue", ticket.Queue.Name, "error", err)
	}
}

// keepLease renews a ticket until its request ends. It aborts the request before the lease can pass to someone else.
func (r *runner) keepLease(open context.Context, abort context.CancelCauseFunc, ticket *Ticket) {
	renewIn, abortIn := r.Timing(ticket)
	renew, fence := time.NewTimer(renewIn), time.AfterFunc(abortIn, func() { abort(errNotRenewed) })
	defer renew.Stop()
	defer fence.Stop()
	for {
		select {
		case <-open.Done():
			return
		case <-renew.C:
		}
		// Each attempt times out early enough for a retry to fit in the lease.
		ctx, cancel := context.WithTimeout(open, ticket.lease()/3)
		err := r.Renew(ctx, ticket)
		cancel()
		if err != nil {
			abort(err)
			return
		}
		renewIn, abortIn = r.Timing(ticket)
		renew.Reset(renewIn)
		fence.Reset(abortIn)
	}
}
