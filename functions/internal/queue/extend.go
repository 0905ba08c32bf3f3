package queue

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/dibsq/dibsq/functions/internal/db"
	"github.com/dibsq/dibsq/sql/store"
)

// swapAttempts bounds how often a swap is sent when the store's reply is lost.
const swapAttempts = 3

// Extension asks that a message be hidden for Seconds from now; 0 releases it.
type Extension struct {
	Receipt Receipt
	Seconds int64
	// Body, unless nil, replaces the message's text.
	Body *string
	// RequestID, unless empty, makes a repeat of this request get the same lease.
	RequestID string

	// Error, unless nil, says that the job failed. After its last receive, the message is then dead-lettered at once.
	Error *string
	// Unused says that the job never began, so that this receive does not count.
	Unused bool

	rejected bool
}

func (e Extension) givesUp() bool { return e.Error != nil || e.Unused || e.rejected }

func (e Extension) check(limits *Limits) error {
	switch {
	case e.Error != nil && e.Unused:
		return InvalidError("a job cannot both have failed and never have begun; give an error or unused, not both")
	case int64(len(orZero(e.Body))) > limits.MessageBytes:
		return &TooLargeError{Limit: limits.MessageBytes}
	}
	return cmp.Or(checkText("the text", orZero(e.Body)), limits.Extension.Check(&e.Seconds))
}

// Lease is a hold on a message.
type Lease struct {
	Receipt Receipt
	Until   time.Time
	// DeadLettered means that the message has left the queue instead, so that Receipt no longer works.
	DeadLettered bool
}

// swap holds the arguments of one extension's statement, and its outcome once that has run.
type swap struct {
	Extension
	rules *Rules
	next  Receipt
	body  []byte

	until   int64
	refusal error
	// doomed is set when the message has a verdict, and removed is what became of it.
	doomed  bool
	removed removal
}

func (s *Service) newSwap(e Extension) swap {
	w := swap{Extension: e, rules: s.ruled(), next: e.Receipt}
	if !w.rules.KeepReceipt || e.givesUp() {
		w.next = e.Receipt.successor(e)
	}
	if e.Body != nil {
		w.body = []byte(*e.Body)
	}
	return w
}

// Extend swaps a receipt for a new one, and sets when its message is next visible.
func (s *Service) Extend(ctx context.Context, ref Ref, e Extension) (Lease, error) {
	if err := e.check(&s.ruled().Limits); err != nil {
		return Lease{}, err
	}
	if e.Body != nil && len(*e.Body) > uncheckedBodyBytes {
		if err := s.checkRoomBesideProperties(ctx, ref, e); err != nil {
			return Lease{}, err
		}
	}
	swaps := []swap{s.newSwap(e)}
	if err := s.runSwaps(ctx, ref, swaps); err != nil || swaps[0].refusal != nil {
		return Lease{}, cmp.Or(err, swaps[0].refusal)
	}
	return Lease{Receipt: swaps[0].next, Until: time.UnixMilli(swaps[0].until), DeadLettered: swaps[0].doomed}, nil
}

// uncheckedBodyBytes is the largest new body that is taken without a look at the message's
// properties. So a message can pass MaxMessageBytes by this much, and no more.
const uncheckedBodyBytes = 64 << 10

// checkRoomBesideProperties can read before the swap, since properties never change.
func (s *Service) checkRoomBesideProperties(ctx context.Context, ref Ref, e Extension) error {
	m, err := s.Find(ctx, ref, messageID(e.Receipt.row, e.Receipt.message))
	switch {
	case errors.Is(err, ErrNoMessage):
		return nil // the swap refuses the receipt
	case err == nil && (Draft{Body: *e.Body, Properties: m.Properties}).Size() > MaxMessageBytes:
		return &TooLargeError{Limit: MaxMessageBytes}
	}
	return err
}

// ExtendAll is Extend for a batch, in one turn on the store. It returns an outcome for each extension.
func (s *Service) ExtendAll(ctx context.Context, ref Ref, extensions ...Extension) ([]error, error) {
	outcomes := make([]error, len(extensions))
	var swaps []swap
	for i, e := range extensions {
		if outcomes[i] = e.check(&s.ruled().Limits); outcomes[i] == nil {
			swaps = append(swaps, s.newSwap(e))
		}
	}
	if err := s.runSwaps(ctx, ref, swaps); err != nil {
		return nil, err
	}
	for i := range outcomes {
		if outcomes[i] == nil {
			outcomes[i], swaps = swaps[0].refusal, swaps[1:]
		}
		if errors.Is(outcomes[i], ErrNoQueue) {
			return nil, ErrNoQueue
		}
	}
	return outcomes, nil
}

// Reject dead-letters a held message now, and returns the queue that it went to.
// If its queue has no policy that names that one, allow may refuse it first.
func (s *Service) Reject(ctx context.Context, ref Ref, receipt Receipt, report string, allow func(target string) error) (target string, err error) {
	q, err := s.Get(ctx, ref)
	if err != nil {
		return "", err
	}
	target = q.DeadLetterTarget()
	if err := checkDeadLetterName(target); err != nil {
		return "", err
	}
	if q.Settings.MaxReceives == 0 && allow != nil {
		if err := allow(target); err != nil {
			return "", err
		}
	}
	_, err = s.Extend(ctx, ref, Extension{Receipt: receipt, Error: nullable(report), rejected: true})
	return target, err
}

// runSwaps retries if the store's reply is lost. That is safe, because a row that holds
// the next token shows that the swap has already run. A swap that keeps its receipt leaves
// no such sign, so it is not retried: a second run could undo someone else's change.
func (s *Service) runSwaps(ctx context.Context, ref Ref, swaps []swap) error {
	var unknown error // the first failure, which may have left the swaps applied
	attempts := swapAttempts
	if s.ruled().KeepReceipt {
		attempts = 1
	}
	for range attempts {
		err := s.write(ctx, func(tx session) error {
			for i := range swaps {
				if err := swaps[i].run(tx, ref); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			return s.reportSwaps(ref, swaps, unknown)
		}
		if unknown = cmp.Or(unknown, err); ctx.Err() != nil || errors.Is(err, store.ErrBusy) {
			break
		}
	}
	return unknown
}

func (s *Service) reportSwaps(ref Ref, swaps []swap, unknown error) (err error) {
	for _, w := range swaps {
		if w.refusal != nil {
			if refused, ok := errors.AsType[*RefusedError](w.refusal); ok {
				s.Swapped(string(refused.Reason))
			}
			// A refusal says that nothing changed, which is not known after a lost reply.
			err = unknown
			continue
		}
		s.Swapped("won")
		if s.report(w.removed); !w.doomed {
			s.announce(ref, 1, w.until)
		}
	}
	return err
}

func (w *swap) run(tx session, ref Ref) (err error) {
	w.until, w.refusal = tx.now+1000*w.Seconds, nil
	asked := w.rules.ofLease(tx.now, w.until)
	if w.givesUp() {
		asked = w.rules.ofHolder(tx.now)
	}
	asked.bodyBytes = int64(len(w.body))
	if w.givesUp() {
		return w.giveUp(tx, ref, asked)
	}
	params := db.MessageSetVisibilityIfReceiptParams{
		Account: ref.Account, Queue: ref.Name, Now: tx.now, VisibleAt: w.until, Body: w.body,
		ID: w.Receipt.row, UUID: w.Receipt.message[:], ReceiveCount: w.Receipt.receiveCount, Token: w.Receipt.token[:], NextToken: w.next.token[:],
		HeldAfter: asked.heldAfter, LivesUntil: asked.livesUntil, ReceivedSince: asked.receivedSince, BodyBytes: asked.bodyBytes,
	}
	if !w.rules.KeepReceipt {
		params.ReplayToken = params.NextToken
	}
	if w.until, err = tx.MessageSetVisibilityIfReceipt(tx.ctx, params); errors.Is(err, sql.ErrNoRows) {
		w.refusal, err = tx.explain(ref, w.Receipt, asked)
	}
	return err
}

func (w *swap) giveUp(tx session, ref Ref, asked demands) error {
	params := db.MessageGiveUpIfReceiptParams{
		Account: ref.Account, Queue: ref.Name, Now: tx.now, VisibleAt: w.until, Body: w.body,
		ID: w.Receipt.row, UUID: w.Receipt.message[:], ReceiveCount: w.Receipt.receiveCount, Token: w.Receipt.token[:], NextToken: w.next.token[:],
		HeldAfter: asked.heldAfter, BodyBytes: asked.bodyBytes,
		Rejected: flag(w.rejected), Refund: w.Receipt.receiveCount - w.next.receiveCount,
	}
	if w.Error != nil {
		params.LastError = new(errorText(*w.Error))
	}
	row, err := tx.MessageGiveUpIfReceipt(tx.ctx, params)
	if errors.Is(err, sql.ErrNoRows) {
		return w.explainGiveUp(tx, ref, asked)
	}
	if err != nil {
		return err
	}
	return w.finishGiveUp(tx, ref, row)
}

// finishGiveUp moves a message that the statement has left with a verdict.
func (w *swap) finishGiveUp(tx session, ref Ref, row db.MessageGiveUpIfReceiptRow) error {
	if w.until, w.doomed = row.VisibleAt, row.Verdict != nil && row.VisibleAt <= tx.now; !w.doomed {
		return nil
	}
	q, err := tx.queue(ref)
	if err == nil {
		w.removed, err = tx.deadLetter(ref, q.DeadLetterTarget(), []entry{{ID: w.next.row, Token: w.next.token[:], Sequence: row.Sequence}})
	}
	return err
}

// explainGiveUp tells why the statement missed. If the row already holds the next token,
// an earlier try succeeded and its reply was lost, so this one succeeds too.
func (w *swap) explainGiveUp(tx session, ref Ref, asked demands) error {
	row, err := tx.leaseOf(ref, w.Receipt)
	switch {
	case errors.Is(err, ErrNoQueue):
		w.refusal = err
	case err != nil:
		return err
	case w.next.isTokenOf(row):
		return w.finishGiveUp(tx, ref, db.MessageGiveUpIfReceiptRow{VisibleAt: *row.VisibleAt, Verdict: row.Verdict, Sequence: row.Sequence})
	default:
		w.refusal, err = refusalOf(row, w.Receipt, asked, tx.now)
		return err
	}
	return nil
}
