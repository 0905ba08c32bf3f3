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

const queueLease, queueRetention = 3, 60

func embed(t *testing.T) (*harness.Target, *functions.Handler) {
	db, err := sqlite.Open(t.Context(), ":memory:")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return harness.Embed(t, db, harness.NewClock())
}

func newQueue(t *testing.T, target *harness.Target, lease, retention int) client {
	c := client{t.Context(), target, harness.Name("")}
	harness.API[any](t, target, "PUT", "/"+c.queue, fmt.Sprintf(`{"lease_seconds": %d, "retention_seconds": %d}`, lease, retention))
	return c
}

// machine does the same to a queue and to the model.
type machine struct {
	client
	t        *testing.T
	handler  *functions.Handler
	messages []*message // in the order sent
	receipts []issued
	asked    []issued // earlier extensions, to repeat
}

type issued struct {
	of *message
	extension
}

func (m *machine) now() int64 { return m.target.Now().UnixMilli() }

func anyDialect(t *rapid.T) dialect { return rapid.SampledFrom(dialects).Draw(t, "dialect") }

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
	d, delay, ttl := anyDialect(t), rapid.Int64Range(0, 2).Draw(t, "delay"), int64(queueRetention)
	if d != mns {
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

func (m *machine) Receive(t *rapid.T) {
	count := rapid.IntRange(1, 3).Draw(t, "count")
	got, due := m.receive(anyDialect(t), int64(count)), m.inOrder(message.visible)
	require.False(t, got.unknown)
	require.Len(t, got.messages, min(count, len(due)))
	for _, next := range due[:len(got.messages)] {
		at := slices.IndexFunc(got.messages, func(d delivery) bool { return d.id == next.id })
		require.NotEqual(t, -1, at, "%s is due", next.body)
		*next = next.received(got.messages[at].receipt, queueLease, m.now())
		require.Equal(t, delivery{next.id, next.body, next.receipt, next.receives}, got.messages[at])
		m.note(next)
	}
}

func (m *machine) Extend(t *rapid.T) {
	ask := pick(t, m.receipts)
	ask.dialect, ask.seconds = anyDialect(t), rapid.Int64Range(0, 4).Draw(t, "seconds")
	if ask.dialect == mns {
		ask.seconds++
	} else if rapid.Bool().Draw(t, "rewrite") {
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
	require.False(t, got.unknown)
	require.Equal(t, wins, got.won)
	if wins {
		*ask.of, _ = ask.of.extended(ask.extension, got.messages[0].receipt, m.now())
		require.Equal(t, ask.of.receipt, got.messages[0].receipt, "a repeat gets the same receipt")
		require.NotEqual(t, ask.receipt, ask.of.receipt)
		m.note(ask.of)
	}
}

func (m *machine) Delete(t *rapid.T) {
	held, d := pick(t, m.receipts), anyDialect(t)
	got := m.delete(d, held.of.id, held.receipt)
	require.False(t, got.unknown)
	require.Equal(t, held.of.heldBy(d, held.receipt, m.now()), got.won)
	held.of.stored = held.of.stored && !got.won
}

// Pass moves the clock onto, and to either side of, the instants at which things end.
func (m *machine) Pass(t *rapid.T) {
	m.target.Pass(rapid.SampledFrom([]time.Duration{1000, 1, 999, 2000, 3000}).Draw(t, "milliseconds") * time.Millisecond)
}

func (m *machine) Tidy(t *rapid.T) {
	if rapid.IntRange(0, 9).Draw(t, "purge") == 9 {
		require.True(t, m.do(api, m.api("purge", struct{}{})).won)
		for _, one := range m.messages {
			one.stored = false
		}
	}
	_, err := m.handler.Sweep(m.ctx)
	require.NoError(t, err)
}

func (m *machine) Check(t *rapid.T) {
	var expected, stored []string
	for _, one := range m.inOrder(message.live) {
		expected = append(expected, fmt.Sprint(one.id, one.body, one.receives, one.visibleAt, one.expiresAt))
	}
	for _, one := range browse(m.t, m.client) {
		stored = append(stored, fmt.Sprint(one.ID, one.Body, one.ReceiveCount, one.VisibleAt.UnixMilli(), one.ExpiresAt.UnixMilli()))
	}
	require.Equal(t, expected, stored)
}

func browse(t *testing.T, c client) (all []apiv1.Message) {
	for cursor := ""; ; {
		page := harness.API[apiv1.Messages](t, c.target, "GET", "/"+c.queue+"/messages?limit=100"+cursor, "")
		if all, cursor = append(all, page.Messages...), "&cursor="+page.Cursor; page.Cursor == "" {
			return all
		}
	}
}

func TestRandomCallsAndClockMovesMatchTheModel(t *testing.T) {
	t.Parallel()
	target, handler := embed(t)
	rapid.Check(t, func(rt *rapid.T) {
		m := &machine{client: newQueue(t, target, queueLease, queueRetention), t: t, handler: handler}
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
				require.True(rt, c.send(from, text, 0, 0).won, from)
				got := c.receive(to, 1).messages[0]
				require.Equal(rt, text, got.body, "%s to %s", from, to)
				require.True(rt, c.delete(from, got.id, got.receipt).won)
			}
		}
	})
}
