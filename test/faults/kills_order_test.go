package faults

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/dibsq/dibsq/test/internal/harness"
)

// pipeline is a client that works through one group of a queue of its own, and knows what the group must hold.
type pipeline struct {
	client
	// group is the bodies in order, after the step that is under way.
	group []string
	sent  int
	// finish completes the step that the kill cut off, whether or not its call took effect.
	finish func(t *testing.T)
}

func (p *pipeline) use(target *harness.Target) { p.target = target }

func (p *pipeline) work(t *testing.T, luck *rand.Rand, acknowledged func()) {
	answered := answers(t, p.queue, acknowledged)
	for {
		for len(p.group) < 3 {
			body := fmt.Sprint(p.sent)
			p.group, p.sent = append(p.group, body), p.sent+1
			send := func() outcome { return p.sendTo(api, body, "group", body) }
			if p.finish = func(t *testing.T) { require.True(t, send().won) }; !answered(send()) {
				return
			}
		}
		p.finish = func(t *testing.T) { require.True(t, p.release(browse(t, p.client)[0].ID, true).won) }
		got := p.receive(dialects[luck.IntN(len(dialects))], 3)
		if !answered(got) {
			return
		}
		first := got.messages[0]
		if len(got.messages) != 1 || first.body != p.group[0] {
			t.Errorf("the group is %v, and a receive got %v", p.group, got.messages)
			return
		}
		if p.group = p.group[1:]; !p.dispose(luck, first, answered) {
			return
		}
	}
}

// dispose deletes a message by its receipt or its id, or sends it to the end of the group by way of the dead letters.
func (p *pipeline) dispose(luck *rand.Rand, m delivery, answered func(outcome) bool) bool {
	p.finish = func(t *testing.T) { require.False(t, p.remove(m.id, true).unknown) }
	switch luck.IntN(3) {
	case 0:
		return answered(p.delete(api, m.id, m.receipt))
	case 1:
		return answered(p.remove(m.id, true))
	}
	p.group = append(p.group, m.body)
	p.finish = func(t *testing.T) {
		require.False(t, p.reject(m.receipt).unknown)
		// A peek moves a message whose reject was cut off between its two statements.
		require.False(t, p.do(azure, p.azure().Request("GET", p.azure().Messages("?peekonly=true&numofmessages=3"), "")).unknown)
		require.False(t, p.redrive().unknown)
	}
	return answered(p.reject(m.receipt)) && answered(p.redrive(m.id))
}

// audit finds the group whole, in order and with nothing twice, also when its last send is repeated.
func (p *pipeline) audit(t *testing.T) {
	p.finish(t)
	require.True(t, p.sendTo(api, "a repeat", "group", fmt.Sprint(p.sent-1)).duplicate)
	var stored []string
	for _, m := range browseWith(t, p.client, "&group=group") {
		stored = append(stored, m.Body)
	}
	require.Equal(t, p.group, stored)
}
