package store

import (
	"strings"
	"unicode"
)

// splitStatements cuts a script into its statements, since most stores run only
// one at a time. Each comes without its semicolon and the comments around it.
func splitStatements(script string) []string {
	var statements, tokens []string
	var start, end int
	for at := 0; at < len(script); {
		token := nextToken(script[at:])
		at += len(token)
		switch {
		case isBlank(token):
		case token == ";" && !inTriggerBody(tokens):
			if len(tokens) > 0 {
				statements = append(statements, script[start:end])
			}
			tokens = tokens[:0]
		default:
			if len(tokens) == 0 {
				start = at - len(token)
			}
			tokens, end = append(tokens, token), at
		}
	}
	if len(tokens) > 0 {
		statements = append(statements, script[start:end])
	}
	return statements
}

// enclosures are SQLite's comments and quotes. A doubled quote inside a string
// reads as two strings side by side, which splits the same way.
var enclosures = [...]struct{ open, close string }{
	{"--", "\n"}, {"/*", "*/"}, {"'", "'"}, {`"`, `"`}, {"`", "`"}, {"[", "]"},
}

// nextToken returns the comment, quoted text, word or single byte that starts a non-empty text.
func nextToken(text string) string {
	for _, e := range enclosures {
		if inside, ok := strings.CutPrefix(text, e.open); ok {
			_, after, _ := strings.Cut(inside, e.close)
			return text[:len(text)-len(after)]
		}
	}
	after := strings.TrimLeftFunc(text, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	return text[:max(1, len(text)-len(after))]
}

func isBlank(token string) bool {
	return strings.TrimSpace(token) == "" || strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*")
}

// inTriggerBody reports whether the tokens begin a trigger and have not reached
// its END. That END follows a semicolon, which the END of a CASE never does.
func inTriggerBody(tokens []string) bool {
	n := len(tokens)
	if n < 3 || !strings.EqualFold(tokens[0], "CREATE") || !strings.EqualFold(tokens[1], "TRIGGER") {
		return false
	}
	return tokens[n-2] != ";" || !strings.EqualFold(tokens[n-1], "END")
}
