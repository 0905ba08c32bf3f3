package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dibsq/dibsq/local/internal/show"
)

// seconds is a duration on the command line.
type seconds int64

var daysAndRest = regexp.MustCompile(`^(?:(\d{1,5})d)?(.*)$`)

// UnmarshalText takes Go's durations, days, and a bare number of seconds.
func (s *seconds) UnmarshalText(text []byte) error {
	form := strings.ToLower(strings.TrimSpace(string(text)))
	if _, err := strconv.Atoi(form); err == nil {
		form += "s"
	}
	invalid := fmt.Errorf("%q is not a whole number of seconds, written like 90s, 5m, 1h30m or 7d", text)
	parts := daysAndRest.FindStringSubmatch(form)
	if parts == nil || form == "" {
		return invalid
	}
	days, _ := strconv.Atoi(parts[1]) // 0 when there are none
	var rest time.Duration
	if parts[2] != "" {
		var err error
		if rest, err = time.ParseDuration(parts[2]); err != nil || rest < 0 || rest%time.Second != 0 {
			return invalid
		}
	}
	*s = seconds(days)*24*60*60 + seconds(rest/time.Second)
	return nil
}

func (s seconds) duration() time.Duration { return time.Duration(s) * time.Second }
func (s seconds) String() string          { return show.Seconds(int64(s)) }

// timeToLive is a duration that may also be "never", which the API writes as -1.
type timeToLive seconds

const never timeToLive = -1

// UnmarshalText takes "never" or a duration.
func (t *timeToLive) UnmarshalText(text []byte) error {
	if strings.EqualFold(strings.TrimSpace(string(text)), "never") {
		*t = never
		return nil
	}
	return (*seconds)(t).UnmarshalText(text)
}

func (t timeToLive) String() string {
	if t == never {
		return "never"
	}
	return seconds(t).String()
}
