package mns

import (
	"cmp"
	"net/http"

	"github.com/dibsq/dibsq/functions/internal/account"
	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/functions/internal/wire"
	"github.com/dibsq/dibsq/functions/internal/xmldoc"
)

func (r *request) receiveOrPeek() error {
	peek, err := r.isTrue("peekonly")
	if err != nil {
		return err
	}
	permission, run := account.Receive, r.receive
	if peek {
		permission, run = account.Peek, r.peek
	}
	if err := r.authorize(permission, r.asksForBatch()); err != nil {
		return err
	}
	count, err := r.parameter("numOfMessages", rules.Batch, "")
	if err != nil {
		return err
	}
	return run(*cmp.Or(count, new(int64(1))))
}

// asksForBatch reports whether the reply is a list. It is one even for numOfMessages=1.
func (r *request) asksForBatch() bool { return r.query.Has("numofmessages") }

func (r *request) receive(count int64) error {
	wait, err := r.parameter("waitseconds", rules.Wait, inSeconds)
	if err != nil {
		return err
	}
	ctx, cancel := r.Within(wire.PollTimeout)
	defer cancel()
	held, err := r.Queues.Receive(ctx, r.ref(), queue.Request{Count: count, Wait: wait})
	if err != nil {
		return err
	}
	return replyMessages(r, held, func(w *xmldoc.Writer, m queue.Held) {
		writeMessage(w, m.Message)
		writeLease(w, m.Receipt, m.VisibleAt)
		r.writeProperties(w, m.Message)
	})
}

func (r *request) peek(count int64) error {
	messages, err := r.Queues.Peek(r.ctx, r.ref(), count)
	if err != nil {
		return err
	}
	return replyMessages(r, messages, func(w *xmldoc.Writer, m queue.Message) {
		writeMessage(w, m)
		r.writeProperties(w, m)
	})
}

func replyMessages[M any](r *request, messages []M, write func(*xmldoc.Writer, M)) error {
	if len(messages) == 0 {
		return errNoMessage
	}
	if !r.asksForBatch() {
		return replyXML(r.Call, http.StatusOK, "Message", func(w *xmldoc.Writer) { write(w, messages[0]) })
	}
	return replyXML(r.Call, http.StatusOK, "Messages", func(w *xmldoc.Writer) {
		for _, m := range messages {
			w.Element("Message", func() { write(w, m) })
		}
	})
}

func writeMessage(w *xmldoc.Writer, m queue.Message) {
	firstReceived := m.FirstReceivedAt
	if firstReceived.IsZero() {
		firstReceived = m.SentAt
	}
	writeIdentity(w, m)
	w.Text("MessageBody", m.Body)
	w.Int("EnqueueTime", m.SentAt.UnixMilli())
	w.Int("FirstDequeueTime", firstReceived.UnixMilli())
	w.Int("DequeueCount", m.ReceiveCount)
	w.Int("Priority", m.Priority)
	if m.Group != "" {
		w.Text("MessageGroupId", m.Group)
	}
}
