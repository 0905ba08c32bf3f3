package azure

import (
	"cmp"
	"errors"
	"math"
	"net/http"

	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/functions/internal/wire"
	"github.com/dibsq/dibsq/functions/internal/xmldoc"
)

// firstUpdateVersion is the API version that brought Update Message.
const firstUpdateVersion = "2011-08-18"

func (r *request) updateMessage() error {
	r.Urgent = true
	if r.version < firstUpdateVersion {
		return invalidHeader("x-ms-version", r.version, "Update Message needs version "+firstUpdateVersion+" or later")
	}
	receipt, err := r.receipt()
	if err != nil {
		return err
	}
	seconds, err := r.number("visibilitytimeout", limits.Extension)
	if err != nil {
		return err
	}
	if seconds == nil {
		return invalidParameter("visibilitytimeout", "", "it is required")
	}
	text, err := r.messageText()
	if err != nil {
		return err
	}
	lease, err := r.Queues.Extend(r.ctx, r.ref(), queue.Extension{
		Receipt: receipt, Seconds: *seconds, Body: text, RequestID: r.requestID,
	})
	if refused, ok := errors.AsType[*queue.RefusedError](err); ok && refused.Reason == queue.PastExpiry {
		f := invalidParameter("visibilitytimeout", r.query.Get("visibilitytimeout"),
			"the timeout would end after the message expires, at "+wire.HTTPTime(refused.ExpiresAt))
		f.cause = refused
		return f
	}
	if err != nil {
		return err
	}
	r.SetHeader("x-ms-popreceipt", lease.Receipt.Text())
	r.SetHeader("x-ms-time-next-visible", wire.HTTPTime(lease.Until))
	return r.Reply(http.StatusNoContent)
}

func (r *request) deleteMessage() error {
	r.Urgent = true
	receipt, err := r.receipt()
	if err != nil {
		return err
	}
	if err := r.Queues.DeleteOne(r.ctx, r.ref(), receipt); err != nil {
		return err
	}
	return r.Reply(http.StatusNoContent)
}

func (r *request) receipt() (queue.Receipt, error) {
	if !r.query.Has("popreceipt") {
		return queue.Receipt{}, errMissingParameter.with("QueryParameterName", "popreceipt")
	}
	if r.messageID() == "" {
		return queue.Receipt{}, errInvalidURI.with("Reason", "the message id is missing")
	}
	text := r.query.Get("popreceipt")
	receipt, err := queue.ParseReceipt(text)
	if err != nil {
		return queue.Receipt{}, invalidParameter("popreceipt", text, "Invalid pop receipt format")
	}
	return receipt.OnlyFor(r.messageID()), nil
}

// messageText returns nil for a request with no body.
func (r *request) messageText() (*string, error) {
	root, err := r.document("QueueMessage")
	if root == nil {
		return nil, err
	}
	var read xmldoc.Reader
	read.Require(root, "MessageText")
	text := read.Text(root, "MessageText")
	return &text, read.Err
}

func (r *request) putMessage() error {
	delay, delayErr := r.number("visibilitytimeout", limits.Delay)
	ttl, ttlErr := r.timeToLive()
	if err := cmp.Or(delayErr, ttlErr); err != nil {
		return err
	}
	text, err := r.messageText()
	if err != nil {
		return err
	}
	if text == nil {
		return errInvalidXML.with("Reason", "the body is empty, and must be a QueueMessage")
	}
	sent, err := r.Queues.SendOne(r.ctx, r.ref(), queue.Draft{Body: *text, Delay: delay, TTL: ttl})
	if errors.Is(err, queue.ErrExpiresHidden) {
		return invalidParameter("visibilitytimeout", r.query.Get("visibilitytimeout"), "messagettl must be greater than visibilitytimeout")
	}
	if err != nil {
		return err
	}
	return replyMessages(r, http.StatusCreated, []queue.Held{sent}, func(w *xmldoc.Writer, m queue.Held) {
		writeIdentity(w, m.Message)
		writeLease(w, m)
	})
}

func (r *request) timeToLive() (*int64, error) {
	ttl, err := r.number("messagettl", queue.Range{Min: math.MinInt64, Max: math.MaxInt64})
	switch {
	case ttl == nil:
		return nil, err
	case *ttl == -1:
		return new(int64(queue.Forever)), nil
	case *ttl < 1:
		return nil, invalidParameter("messagettl", r.query.Get("messagettl"), "it must be 1 or more, or -1 for never")
	}
	return new(min(*ttl, queue.Forever)), nil
}

func (r *request) getMessages() error {
	count, countErr := r.messageCount()
	lease, leaseErr := r.number("visibilitytimeout", limits.Lease)
	if err := cmp.Or(countErr, leaseErr); err != nil {
		return err
	}
	held, err := r.Queues.Receive(r.ctx, r.ref(), queue.Request{Count: count, Lease: lease, Wait: new(int64(0))})
	if err != nil {
		return err
	}
	return replyMessages(r, http.StatusOK, held, func(w *xmldoc.Writer, m queue.Held) {
		writeIdentity(w, m.Message)
		writeLease(w, m)
		writeContent(w, m.Message)
	})
}

func (r *request) peekMessages() error {
	r.ReadsPage = true
	count, err := r.messageCount()
	if err != nil {
		return err
	}
	messages, err := r.Queues.Peek(r.ctx, r.ref(), count)
	if err != nil {
		return err
	}
	return replyMessages(r, http.StatusOK, messages, func(w *xmldoc.Writer, m queue.Message) {
		writeIdentity(w, m)
		writeContent(w, m)
	})
}

func (r *request) messageCount() (int64, error) {
	count, err := r.number("numofmessages", limits.Batch)
	if count == nil {
		return 1, err
	}
	return *count, nil
}

func (r *request) clearMessages() error {
	if r.query.Has("popreceipt") {
		// Azure would empty the queue for a Delete Message that lost its id.
		return invalidParameter("popreceipt", r.query.Get("popreceipt"),
			"Clear Messages takes no pop receipt; to delete one message, put its id in the path")
	}
	if err := r.Queues.Clear(r.ctx, r.ref()); err != nil {
		return err
	}
	return r.Reply(http.StatusNoContent)
}

func replyMessages[M any](r *request, status int, messages []M, write func(*xmldoc.Writer, M)) error {
	return replyXML(r.Call, status, "QueueMessagesList", func(w *xmldoc.Writer) {
		for _, m := range messages {
			w.Element("QueueMessage", func() { write(w, m) })
		}
	})
}

func writeIdentity(w *xmldoc.Writer, m queue.Message) {
	w.Text("MessageId", m.ID.String())
	w.Text("InsertionTime", wire.HTTPTime(m.SentAt))
	w.Text("ExpirationTime", wire.HTTPTime(m.ExpiresAt))
}

func writeLease(w *xmldoc.Writer, m queue.Held) {
	w.Text("PopReceipt", m.Receipt.Text())
	w.Text("TimeNextVisible", wire.HTTPTime(m.VisibleAt))
}

func writeContent(w *xmldoc.Writer, m queue.Message) {
	w.Int("DequeueCount", m.ReceiveCount)
	w.Text("MessageText", m.Body)
}
