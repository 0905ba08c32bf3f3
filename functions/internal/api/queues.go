package api

import (
	"cmp"
	"net/http"
	"time"

	"github.com/dibsq/dibsq/functions/internal/account"
	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/internal/apiv1"
)

var listRange = queue.Range{Name: "limit", Min: 1, Max: 1000}

func (r *request) listQueues() error {
	limit, err := r.limit(listRange.Max)
	if err := cmp.Or(r.may(account.ListQueues), err, listRange.Check(&limit)); err != nil {
		return err
	}
	queues, next, err := r.Queues.List(r.ctx, r.Account, r.query.Get("prefix"), r.query.Get("cursor"), limit)
	if err != nil {
		return err
	}
	counts, err := r.Queues.Count(r.ctx, r.Account, queues...)
	if err != nil {
		return err
	}
	page := apiv1.QueuePage{Queues: make([]apiv1.Queue, len(queues)), Cursor: next}
	for i, q := range queues {
		page.Queues[i] = describe(q, counts[q.Name])
	}
	return r.reply(http.StatusOK, page)
}

func (r *request) getQueue() error {
	if err := r.may(account.ReadQueue); err != nil {
		return err
	}
	q, counts, err := r.Queues.Describe(r.ctx, r.ref())
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, describe(q, counts))
}

func describe(q queue.Queue, counts queue.Counts) apiv1.Queue {
	s := q.Settings
	return apiv1.Queue{
		Name: q.Name, CreatedAt: q.CreatedAt.UTC(),
		Settings: apiv1.Settings{
			LeaseSeconds: &s.Lease, DelaySeconds: &s.Delay, RetentionSeconds: &s.Retention, WaitSeconds: &s.Wait,
			MaxMessageBytes: &s.MaxMessageBytes, MaxReceives: &s.MaxReceives, DeadLetterQueue: &s.DeadLetterQueue,
		},
		Counts: apiv1.Counts{
			Ready: counts.Ready, Leased: counts.Leased, Delayed: counts.Delayed, OldestAgeSeconds: int64(counts.OldestAge / time.Second),
		},
	}
}

func (r *request) createQueue() error {
	change, err := r.readChange(account.CreateQueue)
	if err != nil {
		return err
	}
	if err := r.authorizeDeadLetters(queue.DefaultSettings, &change); err != nil {
		return err
	}
	q, created, err := r.Queues.Create(r.ctx, r.ref(), queue.DefaultSettings.With(change), nil)
	switch {
	case err != nil:
		return err
	case created:
		return r.Reply(http.StatusCreated)
	case q.Settings.With(change) == q.Settings:
		return r.Reply(http.StatusNoContent)
	}
	return problem(http.StatusConflict, apiv1.CodeQueueExists, "the queue exists, with other settings")
}

func (r *request) setQueue() error {
	change, err := r.readChange(account.ChangeQueue)
	if err != nil {
		return err
	}
	q, err := r.Queues.Get(r.ctx, r.ref())
	if err != nil {
		return err
	}
	if err := r.authorizeDeadLetters(q.Settings, &change); err != nil {
		return err
	}
	if _, err := r.Queues.Configure(r.ctx, r.ref(), change); err != nil {
		return err
	}
	return r.Reply(http.StatusNoContent)
}

func (r *request) readChange(permission account.Permission) (queue.Change, error) {
	if err := r.may(permission); err != nil {
		return queue.Change{}, err
	}
	var s apiv1.Settings
	err := r.read(&s)
	return queue.Change{
		Lease: s.LeaseSeconds, Delay: s.DelaySeconds, Retention: s.RetentionSeconds, Wait: s.WaitSeconds,
		MaxMessageBytes: s.MaxMessageBytes, MaxReceives: s.MaxReceives, DeadLetterQueue: s.DeadLetterQueue,
	}, err
}

// authorizeDeadLetters requires the rights that moving the messages by hand would
// take. It pins the change to the policy that it checked.
func (r *request) authorizeDeadLetters(current queue.Settings, change *queue.Change) error {
	if change.MaxReceives == nil && change.DeadLetterQueue == nil {
		return nil
	}
	settings, err := current.With(*change).Settled(r.Queue)
	if err != nil {
		return err
	}
	change.MaxReceives, change.DeadLetterQueue = &settings.MaxReceives, &settings.DeadLetterQueue
	if settings.MaxReceives == 0 {
		return nil
	}
	return cmp.Or(r.may(account.GiveDeadLetters),
		r.Authorize(r.caller, settings.DeadLetterQueue, false, account.TakeDeadLetters))
}

func (r *request) deleteQueue() error {
	if err := r.may(account.DeleteQueue); err != nil {
		return err
	}
	if err := r.Queues.Drop(r.ctx, r.ref()); err != nil {
		return err
	}
	return r.Reply(http.StatusNoContent)
}

func (r *request) purge() error {
	err := cmp.Or(r.may(account.Purge), r.read(&struct{}{}))
	if err != nil {
		return err
	}
	if err := r.Queues.Clear(r.ctx, r.ref()); err != nil {
		return err
	}
	return r.Reply(http.StatusNoContent)
}

func (r *request) redrive() error {
	var ask apiv1.Redrive
	if err := cmp.Or(r.may(account.RedriveFrom), r.read(&ask)); err != nil {
		return err
	}
	done, err := r.Queues.Redrive(r.ctx, r.ref(), queue.Redrive{
		To: ask.To, Cursor: ask.Cursor, Allow: func(target string) error { return r.Authorize(r.caller, target, false, account.RedriveTo) },
	})
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, apiv1.Redriven{Moved: done.Moved, Skipped: done.Skipped, Cursor: done.Next})
}
