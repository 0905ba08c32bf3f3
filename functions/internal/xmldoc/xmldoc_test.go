package xmldoc

import (
	"encoding/xml"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// fragments are pieces of documents, well-formed and not.
var fragments = []string{
	"<a>", "</a>", "<a/>", "<b:c>", "</b:c >", "</c>", "<a:b:c/>", "<:a/>", "<1/>", "<é/>", "<a b='c'", ` d = "&lt;]]>"`, " e", " f=g", ">", "/>", "<", `"`,
	"text", " ", "\n", "\r", "\r\n", "é", "😀", "\x00", "\xff", "\uFFFD", "\uFFFE", "\uFEFF", "]]>", "]", "-",
	"&amp;", "&lt;&gt;&quot;&apos;", "&#65;", "&#x1F600;", "&#xD;", "&#X41;", "&#xD800;", "&#1;", "&#x110000;", "&#+65;", "&#;", "&nbsp;", "&", ";",
	"<![CDATA[", "<![CDATA[<&\r\n]]>", "<!-- note -->", "<!--", "-->", "<!DOCTYPE a>", "<?pi data?>", "<?", "?>",
	`<?xml version="1.0" encoding='UTF-8' standalone="yes"?>`, `<?xml version="1.1"?>`, `<?xml encoding="utf-16"?>`,
}

// stricter are the reasons for which Parse may refuse what encoding/xml takes:
// a name beyond ASCII, a sloppy declaration, and a surrogate in an attribute.
var stricter = []string{errName.Error(), errDeclaration.Error(), errHalfCharacter.Error()}

func requireSameAsReference(t *testing.T, body string) (accepted bool) {
	t.Helper()
	want, wantErr := referenceParse([]byte(body))
	got, err := parse([]byte(body))
	if err == nil {
		require.NoError(t, wantErr, "%q", body)
		require.Equal(t, want, got, "%q", body)
		return true
	}
	syntax, ok := errors.AsType[*SyntaxError](err)
	require.True(t, ok)
	require.True(t, wantErr != nil || slices.Contains(stricter, syntax.Reason), "%q: %s", body, syntax.Reason)
	return false
}

func TestParseAgreesWithEncodingXML(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	accepted := 0
	for range 30_000 {
		var body strings.Builder
		for range 1 + random.IntN(4) {
			body.WriteString(fragments[random.IntN(len(fragments))])
		}
		requireSameAsReference(t, body.String())
		if requireSameAsReference(t, "<root>"+body.String()+"</root>") {
			accepted++
		}
	}
	require.Greater(t, accepted, 3000)
}

func FuzzParse(f *testing.F) {
	for _, fragment := range fragments {
		f.Add(fragment + "<a x='y'>" + fragment + "<b/></a>")
		f.Add("<a>" + fragment + "</a>")
	}
	f.Fuzz(func(t *testing.T, body string) { requireSameAsReference(t, body) })
}

func TestParseTakesWhatClientsSend(t *testing.T) {
	for _, declaration := range []string{
		"", "\uFEFF", xml.Header, "<?xml version='1.0' encoding='utf-8'?>\r\n", `<?xml version="1.0" encoding="UTF-8" standalone="yes" ?>`,
	} {
		root, err := Parse([]byte(declaration+`<m:A xmlns:m="urn:é"><m:B-1.x_>a&amp;<![CDATA[<b>]]><!-- c -->&#x1F600;</m:B-1.x_></m:A>`+"\n"), "A")
		require.NoError(t, err, declaration)
		require.Equal(t, &Element{Name: "A", Children: []*Element{{Name: "B-1.x_", Text: "a&<b>😀"}}}, root)
	}
}

func TestParseStopsAtItsLimitsAndSaysWhere(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("<a>", depth) + strings.Repeat("</a>", depth) }
	wide := func(elements int) string { return "<a>" + strings.Repeat("<a/>", elements-1) + "</a>" }
	require.True(t, requireSameAsReference(t, nested(maxDepth)))
	require.False(t, requireSameAsReference(t, nested(maxDepth+1)))
	require.True(t, requireSameAsReference(t, wide(maxElements)))
	require.False(t, requireSameAsReference(t, wide(maxElements+1)))

	_, err := Parse([]byte("<a>\n <b>x & y</b></a>"), "a")
	require.Equal(t, &SyntaxError{Line: 2, Column: 5, Reason: "an entity has no semicolon; write & as &amp;"}, err)
}

func FuzzWrittenTextReadsBack(f *testing.F) {
	for _, fragment := range fragments {
		f.Add(fragment)
	}
	f.Add(strings.Repeat("a<&>\r\"é", 200))
	f.Fuzz(func(t *testing.T, text string) {
		w := NewWriter()
		w.Element("a", func() { w.Text("b", text) }, "c", text)
		root, err := referenceParse(w.Bytes())
		require.NoError(t, err)
		carried := strings.Map(func(r rune) rune {
			if isCharacter(r) {
				return r
			}
			return utf8.RuneError
		}, text)
		require.Equal(t, carried, root.Children[0].Text)
	})
}

func BenchmarkParse(b *testing.B) {
	body := []byte(xml.Header + "<QueueMessage><MessageText>" + strings.Repeat(`{&quot;resize&quot;: 42, "ok": true}`, 30) + "</MessageText></QueueMessage>")
	for name, parser := range map[string]func([]byte) (*Element, error){"xmldoc": parse, "encoding/xml": referenceParse} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := parser(body); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
