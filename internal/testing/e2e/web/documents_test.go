package web

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"embed"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

//go:embed testdata
var samples embed.FS

func sampleFile(t *testing.T, name string) string {
	content, err := samples.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func (s *site) publishSample(t *testing.T, name string) string {
	return s.publish(name, file("text/html", sampleFile(t, name)))
}

const wordType = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

func (f fetching) documents(t *testing.T) {
	const table = "| Pier | Adults | Children |\n|---|---|---|\n| North | 12 | |\n| South | | 7 |"
	const csv = "Pier,Adults,Children\r\nNorth,12,\r\nSouth,,7\r\n"
	const feed = `<rss><channel><title>News</title><item><title>Late</title><description>Fog.</description></item></channel></rss>`
	caller := f.node.Account(t, "1")
	for _, document := range []struct {
		name            string
		reply           http.HandlerFunc
		title, markdown string
	}{
		{"note.docx", file(wordType, sampleFile(t, "note.docx")), "note.docx", "The ferry leaves hourly."},
		{"note", file("application/octet-stream", sampleFile(t, "note.docx")), "note", "The ferry leaves hourly."},
		{"note.doc", file("application/msword", sampleFile(t, "note.docx")), "note.doc", "The ferry leaves hourly."},
		{"table.pdf", file("application/pdf", sampleFile(t, "table.pdf")), "table.pdf", table},
		{"mislabelled", file("text/html", sampleFile(t, "table.pdf")), "mislabelled", table},
		{"fares", file("text/csv", csv), "fares", table},
		{"fares.CSV", file("text/plain", "\uFEFF"+strings.ReplaceAll(csv, ",", ";")), "fares.CSV", table},
		{"export", file("application/vnd.ms-excel", strings.ReplaceAll(csv, "\n", "")), "export", table},
		{"get", answer(200, csv, "Content-Type", "", "Content-Disposition", `attachment; filename="fares.csv"`), "fares.csv", table},
		{"feed", file("application/rss+xml", feed), "News", "# News\n\n## Late\n\nFog."},
		{"feed.php", file("text/html", feed), "News", "# News\n\n## Late\n\nFog."},
		{"other.xml", file("text/xml", "<fares><fare>2</fare></fares>"), "other.xml", "<fares><fare>2</fare></fares>"},
	} {
		fetch(caller, f.publish(document.name, document.reply)).
			Want(200, "items.0.title", document.title, "items.0.markdown", document.markdown)
	}
	caller.WantSpent("0.0108")
}

func (f fetching) declaredCharsets(t *testing.T) {
	caller := f.node.Account(t, "1")
	for _, document := range []struct{ contentType, content, says string }{
		{"text/html", sampleFile(t, "late-meta-gbk.html"), "渡轮每小时从北码头出发。"},
		{"text/html", sampleFile(t, "late-utf8.html"), "Die Fähre fährt stündlich."},
		{"text/csv; charset=Shift_JIS", sampleFile(t, "undeclared-sjis.csv"), "| 名前 | 港 |"},
		{"application/octet-stream; charset=Shift_JIS", sampleFile(t, "undeclared-sjis.csv"), "名前,港"},
		{"text/tab-separated-values", "\xff\xfe\xe9\x00\t\x00b\x00", "| é | b |"},
		{"application/xml", "<?xml version='1.0' encoding='ISO-8859-1'?><rss><channel><title>P\xe9age</title></channel></rss>", "# Péage"},
		{"text/html", "<!-- \xe9 --><p>A stray byte that nobody reads.", "A stray byte that nobody reads."},
	} {
		read := fetch(caller, f.publish("file", file(document.contentType, document.content))).Want(200, "status", "succeeded")
		e2e.WantPhrases(t, read.Text("items.0.markdown"), document.says)
	}
}

// zipBomb is a Word file whose text unpacks to 300 MiB.
func zipBomb(t *testing.T) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	index, err := archive.Create("_rels/.rels")
	if err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(index, `<Relationships><Relationship Type="a/officeDocument" Target="word/document.xml"/></Relationships>`)
	text, _ := archive.Create("word/document.xml")
	spaces := bytes.Repeat([]byte(" "), 1<<20)
	for range 300 {
		_, _ = text.Write(spaces)
	}
	_ = archive.Close()
	return packed.String()
}

func (f fetching) unreadableDocuments(t *testing.T) {
	caller := f.node.Account(t, "1")
	for _, document := range []struct{ contentType, content, code, says string }{
		{"text/csv", sampleFile(t, "undeclared-sjis.csv"), "UNSUPPORTED", "is not UTF-8 and declares no other charset"},
		{"text/html", "<p>P\xe9age", "UNSUPPORTED", "declares no other charset"},
		{"text/plain; charset=utf-8", "P\xe9age", "UNSUPPORTED", "is not valid in utf-8, the charset that it declares"},
		{"application/atom+xml", "<feed><entry><title>Cut", "UNSUPPORTED", "The feed is damaged"},
		{wordType, sampleFile(t, "note.docx")[:500], "UNSUPPORTED", "damaged"},
		{wordType, "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", "UNSUPPORTED", "old Office format (.doc, .xls, .ppt or .rtf), or needs a password"},
		{wordType, zipBomb(t), "TOO_LARGE", "unpacks to more than 256 MiB"},
	} {
		wantFailed(fetch(caller, f.publish("file", file(document.contentType, document.content))), document.code, document.says)
	}
	caller.WantSpent("0")
}

func compressed(content string, codings ...string) string {
	for _, coding := range codings {
		var packed bytes.Buffer
		var writer io.WriteCloser
		switch coding {
		case "br":
			writer = brotli.NewWriterLevel(&packed, 1)
		case "zstd":
			writer, _ = zstd.NewWriter(&packed)
		case "deflate":
			writer = zlib.NewWriter(&packed)
		default:
			writer = gzip.NewWriter(&packed)
		}
		_, _ = io.WriteString(writer, content)
		_ = writer.Close()
		content = packed.String()
	}
	return content
}

func (f fetching) codings(t *testing.T) {
	caller := f.node.Account(t, "1")
	get := func(codings, body string) e2e.Reply {
		return fetch(caller, f.publish("page", answer(200, body, "Content-Type", "text/html", "Content-Encoding", codings)))
	}
	for _, codings := range []string{"br", "zstd", "deflate", "gzip, br"} {
		page := compressed("<p>The ferry leaves hourly.", strings.Split(codings, ", ")...)
		get(codings, page).Want(200, "items.0.markdown", "The ferry leaves hourly.")
		wantFailed(get(codings, page[:len(page)-5]), "UPSTREAM_FAILED", "damaged or cut short")
	}
	for _, coding := range []string{"br", "zstd"} {
		wantFailed(get(coding, compressed(strings.Repeat("a", 21<<20), coding)), "TOO_LARGE", "20 MiB")
	}
	wantFailed(get("br, br, br, br", "a"), "UNSUPPORTED", "more than 3 times")
	caller.WantSpent("0.0036")
}
