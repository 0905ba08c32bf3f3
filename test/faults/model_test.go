package faults

// message is the model: the rules of one message, written from the protocols and
// sharing nothing with the server. Times are in milliseconds.
type message struct {
	stored               bool
	id, body             string
	visibleAt, expiresAt int64
	receives             int
	// receipt is the one that is current, or empty if its reply was lost.
	receipt string
	// issuedBy is the extension that made receipt, if it may be repeated.
	issuedBy extension
}

// extension is a request for a new lease.
type extension struct {
	dialect   dialect
	receipt   string
	seconds   int64
	body      string // empty keeps the text
	requestID string
}

func (m message) live(now int64) bool { return m.stored && now < m.expiresAt }

func (m message) visible(now int64) bool { return m.live(now) && m.visibleAt <= now }

// heldBy tells whether a receipt works. Only in MNS does it end with its lease.
func (m message) heldBy(d dialect, receipt string, now int64) bool {
	return m.live(now) && receipt == m.receipt && (d != mns || now < m.visibleAt)
}

func (m message) received(receipt string, seconds, now int64) message {
	m.receipt, m.issuedBy, m.visibleAt = receipt, extension{}, now+1000*seconds
	m.receives++
	return m
}

// extended returns the message after e was answered with a receipt, and whether e may win at all.
func (m message) extended(e extension, receipt string, now int64) (message, bool) {
	if e.requestID != "" && e == m.issuedBy && m.live(now) {
		if m.receipt == "" {
			m.receipt = receipt
		}
		return m, true
	}
	until := now + 1000*e.seconds
	if !m.heldBy(e.dialect, e.receipt, now) || e.dialect == azure && until > m.expiresAt {
		return m, false
	}
	m.receipt, m.issuedBy, m.visibleAt = receipt, e, until
	if e.body != "" {
		m.body = e.body
	}
	return m, true
}
