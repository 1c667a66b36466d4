package documents

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/webtools/internal/cputime"
	"github.com/toolbooth/toolbooth/webtools/internal/extract"
)

func slidesOf(shapes string) []byte {
	return zipOf("_rels/.rels", relationships("officeDocument", "ppt/p.xml"), "ppt/_rels/p.xml.rels", relationships("slide", "s.xml"),
		"ppt/p.xml", `<presentation xmlns:r="a/relationships"><sldIdLst><sldId r:id="slide"/></sldIdLst></presentation>`,
		"ppt/s.xml", "<sld><cSld>"+shapes+"</cSld></sld>")
}

// BenchmarkFileSize shows that ten times the file takes about ten times as long.
func BenchmarkFileSize(b *testing.B) {
	const sentence = "Paragraph %[1]d tells of tolls and bridges, at the length of an ordinary sentence."
	within := func(before, after string) func(string) []byte {
		return func(units string) []byte { return []byte(before + units + after) }
	}
	readFeed := func(feed []byte) (extract.Document, error) { return XMLFeed(feed, feedAddress) }
	cell := "<tc>" + paragraph(run(sentence)) + "</tc>"
	for _, shape := range []struct {
		name, unit string
		file       func(string) []byte
		read       func([]byte) (extract.Document, error)
	}{
		{"Word paragraphs", paragraph(run(sentence)), wordOf, Archive},
		{"Word runs", "<r><rPr><b/></rPr><t>%[1]d</t></r>" + run(sentence),
			func(runs string) []byte { return wordOf(paragraph(runs)) }, Archive},
		{"Word table", "<tr>" + cell + cell + "</tr>", func(rows string) []byte { return wordOf("<tbl>" + rows + "</tbl>") }, Archive},
		{"Excel", `<row><c t="s"><v>0</v></c><c s="1"><v>%[1]d</v></c><c><v>%[1]d.5</v></c></row>`, workbookOf, Archive},
		{"PowerPoint", "<sp><txBody>" + paragraph(run(sentence)) + "</txBody></sp>", slidesOf, Archive},
		{"EPUB", "<p>" + sentence + "</p>", func(chapter string) []byte { return bookOf(chapter) }, Archive},
		{"CSV", `%[1]d,"` + sentence + "\"\n", within("", ""), CSV},
		{"feed", "<item><title>%[1]d</title><description>" + sentence + "</description></item>", within("<rss>", "</rss>"), readFeed},
	} {
		for _, count := range []int{5_000, 50_000} {
			b.Run(fmt.Sprint(shape.name, "/", count), func(b *testing.B) {
				var units strings.Builder
				for i := range count {
					fmt.Fprintf(&units, shape.unit, i)
				}
				file := shape.file(units.String())
				cputime.Loop(b, 1, "file", func() {
					if document, err := shape.read(file); err != nil || len(document.Markdown) < count {
						b.Fatal(len(document.Markdown), err)
					}
				})
			})
		}
	}
}
