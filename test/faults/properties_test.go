package faults

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/dibsq/dibsq/functions"
	"github.com/dibsq/dibsq/internal/apiv1"
	"github.com/dibsq/dibsq/sql/sqlite"
	"github.com/dibsq/dibsq/test/internal/harness"
)

const queueLease, queueRetention, queueDedup, deadRetention = 3, 60, 5, 7 * 24 * hour

func embed(t *testing.T) (*harness.Target, *functions.Handler) {
	db, err := sqlite.Open(t.Context(), ":memory:")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return harness.Embed(t, db, harness.NewClock())
}

func newQueue(t *testing.T, target *harness.Target, lease, retention int) client {
	return newNamedQueue(t, target, harness.Name(""), lease, retention)
}

func newNamedQueue(t *testing.T, target *harness.Target, name string, lease, retention int) client {
	settings := fmt.Sprintf(`{"lease_seconds": %d, "retention_seconds": %d}`, lease, retention)
	harness.API[any](t, target, "PUT", "/"+name, settings)
	return client{t.Context(), target, name}
}

// machine does the same to a queue and to the model.
type machine struct {
	client
	t        *testing.T
	handler  *functions.Handler
	messages []*message // in the order sent
	receipts []issued
	asked    []issued // earlier extensions, to repeat
	dialects []dialect
	// firstSends are by deduplication id.
	firstSends map[string]firstSend
}

type firstSend struct {
	id    string
	until int64
}

type issued struct {
	of *message
	extension
}

func (m *machine) now() int64 { return m.target.Now().UnixMilli() }

func (m *machine) anyDialect(t *rapid.T) dialect {
	return rapid.SampledFrom(m.dialects).Draw(t, "dialect")
}

func (m *machine) all() (all []message) {
	for _, one := range m.messages {
		all = append(all, *one)
	}
	return all
}

// pick favours the newest, which is the likeliest to be current.
func pick(t *rapid.T, list []issued) issued {
	if len(list) == 0 {
		t.Skip("nothing to pick")
	}
	return list[len(list)-1-rapid.IntRange(0, len(list)-1).Draw(t, "age")]
}

func (m *machine) note(of *message) {
	if of.receipt != "" {
		m.receipts = append(m.receipts, issued{of, extension{receipt: of.receipt}})
	}
}

func (m *machine) Send(t *rapid.T) {
	d, delay, ttl := m.anyDialect(t), rapid.Int64Range(0, 2).Draw(t, "delay"), int64(queueRetention)
	if d == fifo {
		t.Skip("it needs a group")
	}
	if d != mns && d != sqs {
		ttl = delay + rapid.Int64Range(1, 8).Draw(t, "life")
	}
	body := fmt.Sprint("message ", len(m.messages))
	got := m.send(d, body, delay, ttl)
	require.True(t, got.won)
	sent := &message{
		stored: true, id: got.messages[0].id, body: body, receipt: got.messages[0].receipt,
		visibleAt: m.now() + 1000*delay, expiresAt: m.now() + 1000*ttl,
	}
	m.messages = append(m.messages, sent)
	m.note(sent)
}

func (m *machine) inOrder(keep func(message, int64) bool) []*message {
	kept := slices.DeleteFunc(slices.Clone(m.messages), func(one *message) bool { return !keep(*one, m.now()) })
	slices.SortStableFunc(kept, func(a, b *message) int { return cmp.Compare(a.visibleAt, b.visibleAt) })
	return kept
}

// deliverable lists what a receive without a limit would get. On a FIFO queue,
// SQS follows the oldest message of a group with the next ones, up to a hidden one.
func (m *machine) deliverable(d dialect) (due []*message) {
	all, byTurn := m.all(), m.inOrder(message.live)
	slices.SortFunc(byTurn, func(a, b *message) int { return cmp.Compare(a.turn, b.turn) })
	for _, first := range m.inOrder(func(one message, now int64) bool { return one.visible(now) && !one.waits(all, now) }) {
		due = append(due, first)
		for _, next := range byTurn {
			if d != fifo || first.group == "" || next.group != first.group || next == first {
				continue
			}
			if !next.visible(m.now()) {
				break
			}
			due = append(due, next)
		}
	}
	return due
}

func (m *machine) Receive(t *rapid.T) {
	count := rapid.IntRange(1, 3).Draw(t, "count")
	d := m.anyDialect(t)
	got, due := m.receive(d, int64(count)), m.deliverable(d)
	require.False(t, got.unknown)
	require.Len(t, got.messages, min(count, len(due)))
	for at, next := range due[:len(got.messages)] {
		*next = next.received(got.messages[at].receipt, queueLease, m.now())
		require.Equal(t, delivery{next.id, next.body, next.receipt, next.receives}, got.messages[at])
		m.note(next)
	}
}

func (m *machine) Extend(t *rapid.T) {
	ask := pick(t, m.receipts)
	ask.dialect, ask.seconds = m.anyDialect(t), rapid.Int64Range(0, 4).Draw(t, "seconds")
	switch {
	case ask.dialect == mns:
		ask.seconds++
	case ask.dialect == sqs || ask.dialect == fifo: // it has no new body, and no request id
		m.ask(t, ask)
		return
	case rapid.Bool().Draw(t, "rewrite"):
		ask.body = fmt.Sprint("rewritten ", len(m.asked))
	}
	if rapid.Bool().Draw(t, "identified") {
		ask.requestID = fmt.Sprint(len(m.asked))
	}
	m.asked = append(m.asked, ask)
	m.ask(t, ask)
}

func (m *machine) Repeat(t *rapid.T) { m.ask(t, pick(t, m.asked)) }

func (m *machine) ask(t *rapid.T, ask issued) {
	got := m.extend(ask.of.id, ask.extension)
	_, wins := ask.of.extended(ask.extension, "", m.now())
	if replay := ask.requestID != "" && ask.extension == ask.of.issuedBy; !replay && m.isOvertaken(ask.of) {
		wins = false
	}
	require.False(t, got.unknown)
	require.Equal(t, wins, got.won)
	if wins {
		*ask.of, _ = ask.of.extended(ask.extension, got.messages[0].receipt, m.now())
		require.Equal(t, ask.of.receipt, got.messages[0].receipt, "a repeat gets the same receipt")
		require.Equal(t, ask.dialect == sqs || ask.dialect == fifo, ask.receipt == ask.of.receipt, "only SQS keeps a receipt")
		m.note(ask.of)
	}
}

// isOvertaken tells whether a message's lease has lapsed behind an older message of its group, which another may hold by now.
func (m *machine) isOvertaken(one *message) bool {
	return one.receives > 0 && one.visible(m.now()) && one.waits(m.all(), m.now())
}

func (m *machine) Delete(t *rapid.T) {
	held, d := pick(t, m.receipts), m.anyDialect(t)
	got := m.delete(d, held.of.id, held.receipt)
	require.False(t, got.unknown)
	require.Equal(t, held.of.heldBy(d, held.receipt, m.now()), got.won)
	held.of.stored = held.of.stored && !got.won
}

// Pass moves the clock onto, and to either side of, the instants at which things end.
func (m *machine) Pass(t *rapid.T) {
	m.target.Pass(rapid.SampledFrom([]time.Duration{1000, 1, 999, 2000, 3000}).Draw(t, "milliseconds") * time.Millisecond)
	// While other messages keep receives busy, it takes a sweep to free a group whose oldest message has expired.
	if slices.ContainsFunc(m.all(), func(one message) bool { return one.stored && one.group != "" && one.expiresAt <= m.now() }) {
		_, err := m.handler.Sweep(m.ctx)
		require.NoError(t, err)
	}
}

func (m *machine) Tidy(t *rapid.T) {
	if rapid.IntRange(0, 9).Draw(t, "purge") == 9 {
		require.True(t, m.do(api, m.api("purge", struct{}{})).won)
		for _, one := range m.messages {
			one.stored = one.stored && one.dead
		}
		clear(m.firstSends)
	}
	_, err := m.handler.Sweep(m.ctx)
	require.NoError(t, err)
}

func (m *machine) Check(t *rapid.T) {
	var expected, stored []string
	for _, waiting := range []bool{false, true} {
		for _, one := range m.inOrder(func(one message, now int64) bool { return one.live(now) && one.waits(m.all(), now) == waiting }) {
			expected = append(expected, fmt.Sprint(one.id, one.body, one.group, one.receives, one.visibleAt, one.expiresAt))
		}
	}
	for _, one := range browse(m.t, m.client) {
		stored = append(stored, fmt.Sprint(one.ID, one.Body, one.Group, one.ReceiveCount, one.VisibleAt.UnixMilli(), one.ExpiresAt.UnixMilli()))
	}
	require.Equal(t, expected, stored)
}

func browse(t *testing.T, c client) []apiv1.Message { return browseWith(t, c, "") }

func browseWith(t *testing.T, c client, filter string) (all []apiv1.Message) {
	for cursor := ""; ; {
		page := harness.API[apiv1.Messages](t, c.target, "GET", "/"+c.queue+"/messages?limit=100"+filter+cursor, "")
		if all, cursor = append(all, page.Messages...), "&cursor="+page.Cursor; page.Cursor == "" {
			return all
		}
	}
}

func TestRandomCallsAndClockMovesMatchTheModel(t *testing.T) {
	t.Parallel()
	target, handler := embed(t)
	rapid.Check(t, func(rt *rapid.T) {
		name, m := harness.Name(""), &machine{t: t, handler: handler, dialects: dialects, firstSends: map[string]firstSend{}}
		if rapid.IntRange(0, 2).Draw(rt, "kind") == 2 {
			name, m.dialects = name+".fifo", []dialect{fifo, api}
		}
		m.client = newNamedQueue(t, target, name, queueLease, queueRetention)
		harness.API[any](t, target, "PATCH", "/"+name, fmt.Sprintf(`{"dedup_seconds": %d}`, queueDedup))
		rt.Repeat(rapid.StateMachineActions(m))
	})
}

func TestAnyValidTextCrossesAnyPairOfDialects(t *testing.T) {
	t.Parallel()
	target, _ := embed(t)
	c := newQueue(t, target, 600, 600)
	valid := rapid.Rune().Filter(func(r rune) bool { return r >= ' ' && r != 0xFFFE && r != 0xFFFF })
	awkward := rapid.SampledFrom([]string{"\r\n", "\r", "\t", " ", "]]>", "&amp;", "<a/>", `\ud800`, `"`, "\uFEFF", "\u0085", "\u2028", "\uFFFD"})
	pieces := rapid.SliceOf(rapid.OneOf(awkward, rapid.StringOf(valid)))
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(pieces.Draw(rt, "text"), "")
		for _, from := range dialects {
			for _, to := range dialects {
				if from == sqs && text == "" {
					continue // SQS sends no empty message
				}
				require.True(rt, c.send(from, text, 0, 0).won, from)
				got := c.receive(to, 1).messages[0]
				require.Equal(rt, text, got.body, "%s to %s", from, to)
				require.True(rt, c.delete(from, got.id, got.receipt).won)
			}
		}
	})
}
