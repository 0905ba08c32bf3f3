package account

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dibsq/dibsq/functions/internal/ram"
)

// Caller is the holder of an access key: an account itself, or one of its users.
type Caller struct {
	Account string
	Secrets []string
	// policy is nil for the account itself, which may do anything.
	policy *ram.Policy
	region string
}

var userName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,64}$`)

// AddUser checks and adds a user, whose access key id is "account.name".
func (d *Directory) AddUser(account, name, secret string, policy []byte) error {
	id := account + "." + name
	switch {
	case d.accounts[account] == nil:
		return fmt.Errorf("there is no account %.70q", account)
	case !userName.MatchString(name):
		return errors.New("its name must be 1 to 64 letters, digits, dots, hyphens and underscores")
	case d.callers[id] != nil:
		return fmt.Errorf("%q is listed twice", id)
	case secret == "":
		return fmt.Errorf("%q has no secret", id)
	}
	parsed, err := ram.Parse(policy)
	if err != nil {
		return fmt.Errorf("policy of %q: %w", id, err)
	}
	d.callers[id] = &Caller{Account: account, Secrets: []string{secret}, policy: &parsed, region: d.Region}
	return nil
}

// Caller returns the holder of an access key id, or nil.
func (d *Directory) Caller(keyID string) *Caller { return d.callers[keyID] }

// OfKey returns the account's name in an access key id, which is "account" or "account.user".
func OfKey(keyID string) string {
	name, _, _ := strings.Cut(keyID, ".")
	return name
}
