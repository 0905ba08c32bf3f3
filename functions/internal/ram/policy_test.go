package ram

import (
	"math/rand/v2"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func document(statements string) string { return `{"Version": "1", "Statement": [` + statements + `]}` }

const allowAll = `{"Effect": "Allow", "Action": "*", "Resource": "*"}`

func allowIf(condition string) string {
	return `{"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": ` + condition + `}`
}

func TestPolicyDecisions(t *testing.T) {
	request := Request{
		Actions:  []string{"mns:SendMessage", "mns:BatchSendMessage"},
		Resource: "acs:mns:local:one:/queues/jobs/messages", Secure: true, Source: netip.MustParseAddr("192.0.2.7"),
	}
	for statements, want := range map[string]bool{
		allowAll: true,
		`{"effect": "allow", "action": "MNS:sendmessage", "resource": "acs:mns:*:*:/queues/jo?s/*"}`:           true,
		`{"Effect": "Allow", "Action": ["oss:*", "mns:Batch*"], "Resource": ["acs:oss:*", "acs:mns:*/j*"]}`:    true,
		`{"Effect": "Allow", "Action": "mns:Send", "Resource": "*"}`:                                           false,
		`{"Effect": "Allow", "Action": "*", "Resource": "acs:mns:*:*:/queues/jobs"}`:                           false,
		`{"Effect": "Allow", "Action": "*", "Resource": "acs:mns:*:*:/queues/JOBS/messages"}`:                  false,
		`{"Effect": "Allow", "Action": "*", "Resource": "acs:mns:*:*:/queues/j.bs/messages"}`:                  false,
		`{"Effect": "Allow", "Action": "*", "Resource": "acs:mns:elsewhere:*"}`:                                false,
		`{"Effect": "Allow", "NotAction": "mns:DeleteQueue", "Resource": "*"}`:                                 true,
		`{"Effect": "Allow", "NotAction": "mns:SendMessage", "Resource": "*"}`:                                 false,
		`{"Effect": "Deny", "Action": "mns:BatchSendMessage", "Resource": "*"},` + allowAll:                    false,
		allowAll + `, {"Effect": "Deny", "NotAction": "mns:SendMessage", "Resource": "*"}`:                     true,
		allowIf(`{"Bool": {"acs:SecureTransport": "true"}}`):                                                   true,
		allowIf(`{"Bool": {"acs:SecureTransport": [false]}}`):                                                  false,
		allowIf(`{"IpAddress": {"acs:SourceIp": ["198.51.100.1", "192.0.2.0/24"]}}`):                           true,
		allowIf(`{"IpAddress": {"acs:SourceIp": "::ffff:192.0.2.0/120"}}`):                                     true,
		allowIf(`{"NotIpAddress": {"acs:SourceIp": ["198.51.100.1", "192.0.2.7"]}}`):                           false,
		allowIf(`{"Bool": {"acs:SecureTransport": "true"}, "IpAddress": {"acs:SourceIp": "198.51.100.0/24"}}`): false,
	} {
		for _, form := range []string{document(statements), strconv.Quote(document(statements))} {
			policy, err := Parse([]byte(form))
			require.NoError(t, err, form)
			require.Equal(t, want, policy.Allows(request), form)
		}
	}
}

func TestAnUnknownAddressFailsClosed(t *testing.T) {
	for _, operator := range []string{"IpAddress", "NotIpAddress"} {
		condition := `{"` + operator + `": {"acs:SourceIp": "192.0.2.0/24"}}`
		deny := `{"Effect": "Deny", "Action": "*", "Resource": "*", "Condition": ` + condition + `}`
		for _, statements := range []string{allowIf(condition), allowAll + "," + deny} {
			policy, err := Parse([]byte(document(statements)))
			require.NoError(t, err)
			allows := func(source netip.Addr) bool {
				return policy.Allows(Request{Actions: []string{"mns:SendMessage"}, Source: source})
			}
			require.NotEqual(t, allows(netip.MustParseAddr("192.0.2.7")), allows(netip.MustParseAddr("198.51.100.1")), statements)
			require.False(t, allows(netip.Addr{}), statements)
		}
	}
}

func TestWildcardsAgreeWithRegularExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(alphabet string) string {
		text := make([]byte, random.IntN(7))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	}
	asExpression := strings.NewReplacer("*", ".*", "?", ".")
	for range 10_000 {
		pattern, text := word("a/*?"), word("a/")
		want := regexp.MustCompile("^" + asExpression.Replace(pattern) + "$").MatchString(text)
		require.Equal(t, want, matches(pattern, text), "%q on %q", pattern, text)
	}
}

func TestWhatIsNotEvaluatedIsRefused(t *testing.T) {
	for policy, cause := range map[string]string{
		`"AdministratorAccess"`: "AliyunMNSFullAccess",
		`[]`:                    "a JSON object",
		`{"Version": "2012-10-17", "Statement": [` + allowAll + `]}`:                             `"Version": "1"`,
		document(`{"Effect": "Allow", "Action": "*", "NotResource": "*"}`):                       `does not evaluate "NotResource"`,
		document(`{"Effect": "Allow", "Action": "*", "Resource": "*", "Principal": {}}`):         `does not evaluate "Principal"`,
		document(`{"Effect": "Deny", "Effect": "Allow", "Action": "*", "Resource": "*"}`):        `"Effect" is repeated`,
		document(`{"Effect": "Permit", "Action": "*", "Resource": "*"}`):                         `"Effect" must be`,
		document(`{"Effect": "Deny", "Action": "*"}`):                                            `"Resource"`,
		document(`{"Effect": "Deny", "Resource": "*"}`):                                          `"Action" or "NotAction"`,
		document(`{"Effect": "Deny", "Action": "SendMessage", "Resource": "*"}`):                 "not an action",
		document(`{"Effect": "Deny", "Action": "*", "Resource": "/queues/jobs"}`):                "not a resource",
		document(`{"Effect": "Deny", "Action": "*", "Resource": "acs:mns:*:*:/queues/${name}"}`): "without variables",
		document(allowIf(`{"Bool": {"acs:MFAPresent": "true"}}`)):                                `"acs:MFAPresent"`,
		document(allowIf(`{"DateLessThan": {"acs:CurrentTime": "2030-01-01T00:00:00Z"}}`)):       `"DateLessThan"`,
		document(allowIf(`{"StringLike": {}}`)):                                                  "has no key",
		document(allowIf(`{"IpAddress": {"acs:SourceIp": "192.0.2.*"}}`)):                        "a CIDR block",
	} {
		_, err := Parse([]byte(policy))
		require.ErrorContains(t, err, cause, policy)
	}
}

func FuzzPolicy(f *testing.F) {
	f.Add(allowAll)
	f.Add(allowIf(`{"IpAddress": {"acs:SourceIp": ["192.0.2.0/24"]}, "Bool": {"acs:SecureTransport": true}}`))
	f.Add(`{"Effect": "Allow", "NotAction": ["mns:Del?te*"], "Resource": "acs:mns:*:*:/queues/*"}`)
	f.Fuzz(func(t *testing.T, statements string) {
		request := Request{Actions: []string{"mns:SendMessage"}, Resource: "acs:mns:local:one:/queues/jobs/messages"}
		if policy, err := Parse([]byte(document(statements))); err != nil || !policy.Allows(request) {
			return
		}
		denied, err := Parse([]byte(document(`{"Effect": "Deny", "Action": "*", "Resource": "*"},` + statements)))
		require.True(t, err != nil || !denied.Allows(request), "nothing overrides a denial")
	})
}
