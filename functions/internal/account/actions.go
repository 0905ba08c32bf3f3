package account

// Action is the earlier name of Permission, until every dialect calls Check.
type Action = Permission

// The permissions by their RAM names, for May.
const (
	ListQueue               Action = "ListQueue"
	GetQueueAttributes      Action = "GetQueueAttributes"
	SetQueueAttributes      Action = "SetQueueAttributes"
	SendMessage             Action = "SendMessage"
	ReceiveMessage          Action = "ReceiveMessage"
	PeekMessage             Action = "PeekMessage"
	DeleteMessage           Action = "DeleteMessage"
	ChangeMessageVisibility Action = "ChangeMessageVisibility"
)

// May reports whether the caller's policy allows one RAM action.
func (c *Caller) May(access Access) bool {
	for _, a := range []action{mnsList, mnsCreate, mnsDeleteQueue, mnsGet, mnsSet, mnsSend, mnsReceive, mnsPeek, mnsDelete, mnsChange} {
		if a.name == string(access.Action) {
			return c.policy == nil || c.policy.Allows(c.ramRequest(a, access))
		}
	}
	return false
}
