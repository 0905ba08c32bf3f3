package mns

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/dibsq/dibsq/functions/internal/account"
	"github.com/dibsq/dibsq/functions/internal/queue"
	"github.com/dibsq/dibsq/functions/internal/xmldoc"
)

func (r *request) changeVisibility() error {
	if err := r.authorize(account.Extend, false); err != nil {
		return err
	}
	handle := r.query.Get("receipthandle")
	if handle == "" {
		return errNoReceipt
	}
	if r.query.Get("visibilitytimeout") == "" {
		return errNoTimeout
	}
	seconds, err := r.parameter("VisibilityTimeout", rules.Extension, inSeconds)
	if err != nil {
		return err
	}
	receipt, err := queue.ParseReceipt(handle)
	if err != nil {
		return err
	}
	lease, err := r.Queues.Extend(r.ctx, r.ref(), queue.Extension{Receipt: receipt, Seconds: *seconds, RequestID: r.requestID})
	if err != nil {
		return err
	}
	return replyXML(r.Call, http.StatusOK, "ChangeVisibility", func(w *xmldoc.Writer) { writeLease(w, lease.Receipt, lease.Until) })
}

func writeLease(w *xmldoc.Writer, receipt queue.Receipt, until time.Time) {
	w.Text("ReceiptHandle", receipt.Text())
	w.Int("NextVisibleTime", until.UnixMilli())
}

func (r *request) deleteMessages() error {
	handle := r.query.Get("receipthandle")
	batch := handle == "" && !xmldoc.IsBlank(r.body)
	if err := r.authorize(account.Delete, batch); err != nil {
		return err
	}
	if batch {
		return r.deleteBatch()
	}
	if handle == "" {
		return errNoReceipt
	}
	receipt, err := queue.ParseReceipt(handle)
	if err != nil {
		return err
	}
	if err := r.Queues.DeleteOne(r.ctx, r.ref(), receipt); err != nil {
		return err
	}
	return r.Reply(http.StatusNoContent)
}

func (r *request) deleteBatch() error {
	handles, err := readHandles(r.body)
	if err != nil {
		return err
	}
	failures, err := r.Queues.Delete(r.ctx, r.ref(), handles...)
	if err != nil {
		return err
	}
	for _, failure := range failures {
		r.Explain(failure)
	}
	if cmp.Or(failures...) == nil {
		return r.Reply(http.StatusNoContent)
	}
	return replyXML(r.Call, http.StatusNotFound, "Errors", func(w *xmldoc.Writer) {
		for i, failure := range failures {
			if failure != nil {
				w.Element("Error", func() {
					writeEntryError(w, failure)
					w.Text("ReceiptHandle", handles[i])
				})
			}
		}
	})
}

func readHandles(body []byte) ([]string, error) {
	root, err := xmldoc.Parse(body, "ReceiptHandles")
	if err != nil {
		return nil, err
	}
	entries, err := batchEntries(root, "ReceiptHandle")
	if err != nil {
		return nil, err
	}
	handles := make([]string, len(entries))
	for i, entry := range entries {
		// An empty handle cannot be reported as an entry: clients reject empty elements there.
		if handles[i] = strings.TrimSpace(entry.Text); handles[i] == "" {
			return nil, errNoReceipt
		}
	}
	return handles, nil
}
