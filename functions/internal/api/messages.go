package api

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/dibsq/dibsq/functions/internal/account"
	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/functions/internal/wire"
	"github.com/dibsq/dibsq/internal/apiv1"
)

const defaultPage = 25

var batchRange = queue.Range{Name: "the number of messages", Min: 1, Max: apiv1.MaxBatch}

func (r *request) send() error {
	var ask apiv1.Draft
	if err := cmp.Or(r.may(account.Send), r.read(&ask)); err != nil {
		return err
	}
	draft, err := draftFrom(ask)
	if err != nil {
		return err
	}
	held, err := r.Queues.SendOne(r.ctx, r.ref(), draft)
	if err != nil {
		return err
	}
	return r.reply(http.StatusCreated, sentFrom(held))
}

func (r *request) sendBatch() (err error) {
	var ask apiv1.Batch
	if err := cmp.Or(r.Authorize(r.caller, r.Queue, true, account.Send), r.read(&ask)); err != nil {
		return err
	}
	if err := batchRange.Check(new(int64(len(ask.Messages)))); err != nil {
		return err
	}
	drafts := make([]queue.Draft, len(ask.Messages))
	var size int64
	for i, message := range ask.Messages {
		if drafts[i], err = draftFrom(message); err != nil {
			return err
		}
		size += drafts[i].Size()
	}
	if size > apiv1.MaxBatchBytes {
		return problem(http.StatusRequestEntityTooLarge, apiv1.CodeTooLarge, fmt.Sprintf("the bodies add up to more than %d bytes", apiv1.MaxBatchBytes))
	}
	outcomes, err := r.Queues.Send(r.ctx, r.ref(), drafts...)
	if err != nil {
		return err
	}
	results := make([]apiv1.BatchResult, len(outcomes))
	for i, outcome := range outcomes {
		if outcome.Err != nil {
			results[i].Problem = translate(outcome.Err)
		} else {
			results[i].Sent = new(sentFrom(outcome.Held))
		}
	}
	return r.reply(http.StatusOK, apiv1.BatchReply{Results: results})
}

func draftFrom(ask apiv1.Draft) (queue.Draft, error) {
	if ask.Body == nil {
		return queue.Draft{}, invalid(`a message needs a "body", which is a string`)
	}
	if ask.TTLSeconds != nil && *ask.TTLSeconds == -1 {
		ask.TTLSeconds = new(int64(queue.Forever))
	}
	return queue.Draft{Body: *ask.Body, Delay: ask.DelaySeconds, TTL: ask.TTLSeconds, Priority: ask.Priority}, nil
}

func sentFrom(m queue.Held) apiv1.Sent {
	return apiv1.Sent{ID: m.ID.String(), Receipt: m.Receipt.Text(), VisibleAt: m.VisibleAt.UTC(), ExpiresAt: m.ExpiresAt.UTC()}
}

func (r *request) receive() error {
	var ask apiv1.Receive
	if err := r.read(&ask); err != nil {
		return err
	}
	count := *cmp.Or(ask.Count, new(int64(1)))
	if err := r.Authorize(r.caller, r.Queue, count > 1, account.Receive); err != nil {
		return err
	}
	if ask.LeaseSeconds != nil {
		// An MNS receive cannot pick its lease.
		if err := r.may(account.Extend); err != nil {
			return err
		}
	}
	ctx, cancel := r.Within(wire.PollTimeout)
	defer cancel()
	held, err := r.Queues.Receive(ctx, r.ref(), queue.Request{Count: count, Lease: ask.LeaseSeconds, Wait: ask.WaitSeconds})
	if err != nil {
		return err
	}
	messages := make([]apiv1.Message, len(held))
	for i, m := range held {
		messages[i] = messageFrom(m.Message)
		messages[i].Receipt = m.Receipt.Text()
	}
	return r.reply(http.StatusOK, apiv1.Messages{Messages: messages})
}

func (r *request) browse() error {
	limit, err := r.limit(defaultPage)
	if err := cmp.Or(r.may(account.Browse), err); err != nil {
		return err
	}
	found, next, err := r.Queues.Browse(r.ctx, r.ref(), r.query.Get("cursor"), limit)
	if err != nil {
		return err
	}
	messages := make([]apiv1.Message, len(found))
	for i, m := range found {
		messages[i] = messageFrom(m)
	}
	return r.reply(http.StatusOK, apiv1.Messages{Messages: messages, Cursor: next})
}

func messageFrom(m queue.Message) apiv1.Message {
	message := apiv1.Message{
		ID: m.ID.String(), Body: m.Body, State: string(m.State), Priority: m.Priority, ReceiveCount: m.ReceiveCount,
		SentAt: m.SentAt.UTC(), VisibleAt: m.VisibleAt.UTC(), ExpiresAt: m.ExpiresAt.UTC(), Origin: m.Origin,
	}
	for _, p := range m.Properties {
		message.Properties = append(message.Properties, apiv1.Property{Name: p.Name, Value: p.Value, Type: p.Type, System: p.System})
	}
	return message
}

func (r *request) extend() error {
	var ask apiv1.Extend
	if err := cmp.Or(r.may(account.Extend), r.read(&ask)); err != nil {
		return err
	}
	if ask.Body != nil {
		// Through MNS, a body is replaced by deleting the message and sending another.
		if err := r.may(account.ReplaceBody); err != nil {
			return err
		}
	}
	if ask.LeaseSeconds == nil {
		return invalid(`"lease_seconds" is required; 0 releases the message`)
	}
	receipt, err := queue.ParseReceipt(ask.Receipt)
	if err != nil {
		return err
	}
	lease, err := r.Queues.Extend(r.ctx, r.ref(), queue.Extension{Receipt: receipt, Seconds: *ask.LeaseSeconds, Body: ask.Body, RequestID: r.idempotencyKey})
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, apiv1.Lease{Receipt: lease.Receipt.Text(), VisibleAt: lease.Until.UTC()})
}

func (r *request) deleteMessage() error {
	var ask apiv1.Delete
	if err := cmp.Or(r.may(account.Delete), r.read(&ask)); err != nil {
		return err
	}
	receipt, err := queue.ParseReceipt(ask.Receipt)
	if err != nil {
		return err
	}
	if err := r.Queues.DeleteOne(r.ctx, r.ref(), queue.Rules{}, receipt); err != nil {
		return err
	}
	return r.Reply(http.StatusNoContent)
}
