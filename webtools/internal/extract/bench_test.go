package extract

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/webtools/internal/cputime"
)

func BenchmarkCorpus(b *testing.B) {
	samples := loadCorpus(b)
	cputime.Loop(b, len(samples), "page", func() {
		for _, s := range samples {
			s.markdown()
		}
	})
}

// BenchmarkPageSize shows that ten times the page takes about ten times as long, whatever its shape.
func BenchmarkPageSize(b *testing.B) {
	const sentence = `Paragraph %[1]d tells of <b>tolls</b> and <a href="/bridge/%[1]d">bridges</a>, at the length of an ordinary sentence.`
	for _, shape := range []struct{ name, open, unit string }{
		{"article", "<article>", "<h2>Part %[1]d</h2><p>" + sentence + "</p><pre>x := %[1]d</pre>"},
		{"table", "<table>", "<tr><td>%[1]d<td>" + sentence},
		{"list", "<ol>", "<li>" + sentence},
		{"one paragraph", "<p>", sentence + "<!-- -->"},
		{"thread", `<div itemtype=QAPage>`, "<div><div>Posts: %[1]d</div><blockquote>" + sentence + "</blockquote><h4>Related</h4></div>"},
		{"formulas", "<p>", `x<sub>%[1]d</sub> \[ \(y^%[1]d\) <math><msup><mi>z</mi><mn>%[1]d</mn></msup></math>`},
		{"open brackets", "<p>", "[%d "},
		{"one word a line", "<p>", "word_%d<br><!-- -->*<b>a</b><b>b</b>"},
	} {
		for _, size := range []int{500_000, 5_000_000} {
			var page strings.Builder
			page.WriteString(shape.open)
			for i := 0; page.Len() < size; i++ {
				fmt.Fprintf(&page, shape.unit, i)
			}
			b.Run(fmt.Sprintf("%s/%dkB", shape.name, size/1000), func(b *testing.B) {
				cputime.Loop(b, 1, "page", func() {
					must(HTML(strings.NewReader(page.String()), &url.URL{Scheme: "https", Host: "example.com"}))
				})
			})
		}
	}
}
