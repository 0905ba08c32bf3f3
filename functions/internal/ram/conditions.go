package ram

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// condition tests a request. known is false if the request lacks the fact that it tests.
type condition func(Request) (holds, known bool)

// parseConditions reads {operator: {key: values}}. Every condition must hold, each by any one of its values.
func parseConditions(raw []byte) (conditions []condition, err error) {
	err = eachMember(raw, func(operator string, keys json.RawMessage) error {
		before := len(conditions)
		err := eachMember(keys, func(key string, rawValues json.RawMessage) error {
			var values oneOrMore[any]
			if json.Unmarshal(rawValues, &values) != nil || len(values) == 0 {
				return fmt.Errorf("the condition on %q has no value", key)
			}
			parsed, err := parseCondition(operator, key, values)
			conditions = append(conditions, parsed)
			return err
		})
		if err == nil && len(conditions) == before {
			return fmt.Errorf("the condition %q has no key", operator)
		}
		return err
	})
	return conditions, err
}

func parseCondition(operator, key string, values []any) (condition, error) {
	switch strings.ToLower(operator + " " + key) {
	case "bool acs:securetransport":
		wanted, err := parseAll(values, "true or false", func(text string) (bool, error) { return strconv.ParseBool(strings.ToLower(text)) })
		return func(r Request) (bool, bool) { return slices.Contains(wanted, r.Secure), true }, err
	case "ipaddress acs:sourceip", "notipaddress acs:sourceip":
		networks, err := parseAll(values, "an address or a CIDR block", parseNetwork)
		inside := strings.EqualFold(operator, "IpAddress")
		return func(r Request) (bool, bool) {
			listed := slices.ContainsFunc(networks, func(network netip.Prefix) bool { return network.Contains(r.Source) })
			return listed == inside, r.Source.IsValid()
		}, err
	}
	return nil, fmt.Errorf("dibsq does not evaluate the condition %q on %q, only Bool on acs:SecureTransport and IpAddress or NotIpAddress on acs:SourceIp",
		operator, key)
}

func parseAll[T any](values []any, expected string, parse func(string) (T, error)) ([]T, error) {
	parsed := make([]T, len(values))
	for i, value := range values {
		var err error
		if parsed[i], err = parse(fmt.Sprint(value)); err != nil {
			return nil, fmt.Errorf("%q is not %s", fmt.Sprint(value), expected)
		}
	}
	return parsed, nil
}

func parseNetwork(text string) (netip.Prefix, error) {
	network, err := netip.ParsePrefix(text)
	if address, addressErr := netip.ParseAddr(text); addressErr == nil {
		network, err = address.Prefix(address.BitLen())
	}
	// Client addresses are converted to plain IPv4, so a
	// rule for ::ffff:192.0.2.1 would otherwise never match.
	const mappedPrefixBits = 96
	if network.Addr().Is4In6() && network.Bits() >= mappedPrefixBits {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-mappedPrefixBits)
	}
	return network, err
}
