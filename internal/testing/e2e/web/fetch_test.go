package web

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

type fetching struct {
	*site
	node *e2e.Node
	// untrusted is a host whose certificate nobody has signed.
	untrusted string
}

func TestFetch(t *testing.T) {
	t.Parallel()
	untrusted := httptest.NewTLSServer(htmlPage("Tolls", "<p>Two."))
	t.Cleanup(untrusted.Close)
	f := fetching{site: newSite(t), untrusted: untrusted.Listener.Addr().String()}
	f.node = e2e.Start(t, e2e.Options{Env: []string{f.allowed() + "," + f.untrusted}})
	together(t, f, map[string]func(fetching, *testing.T){
		"an article keeps its structure":     fetching.article,
		"any charset":                        fetching.charsets,
		"text, Markdown and JSON":            fetching.textFormats,
		"documents":                          fetching.documents,
		"declared charsets":                  fetching.declaredCharsets,
		"unreadable documents cost nothing":  fetching.unreadableDocuments,
		"Brotli and zstd":                    fetching.codings,
		"a PDF":                              fetching.pdf,
		"addresses as they are pasted":       fetching.pastedAddresses,
		"a password in the address":          fetching.password,
		"redirects":                          fetching.redirects,
		"a long page is read on":             fetching.longPage,
		"a page of wide characters":          fetching.wideCharacters,
		"a question finds one fact":          fetching.question,
		"mistakes in reading on":             fetching.badContinuations,
		"unreadable pages cost nothing":      fetching.unreadable,
		"private addresses":                  fetching.privateAddresses,
		"an untrusted certificate":           fetching.untrustedCertificate,
		"a footer alone costs nothing":       fetching.footerAlone,
		"a slow drip":                        fetching.slowDrip,
		"a compression bomb":                 fetching.bomb,
		"10 MB of HTML and 500 pages of PDF": fetching.largeDocuments,
		"pages past a limit cost nothing":    fetching.pagesPastALimit,
		"slow PDFs hold up nobody else":      fetching.slowPDF,
	})
}

func fetch(caller *e2e.Caller, address string) e2e.Reply {
	return caller.Post("/v1/web/fetch?wait=280", `{"url":%s}`, e2e.JSON(address))
}

const articleBody = `<header><nav><a href="/">Home</a> <a href="/shop">Shop</a></nav></header>
<div class="cookie-banner">We value your privacy. <button>Accept</button></div>
<main><article><h1>Tolls</h1>
<p>A toll pays for the road beneath it, and <a href="../history?era=1">its history</a> is as long as that of roads themselves.</p>
<div class="advertisement"><a href="https://ads.example/">Buy now</a></div>
<h2>Rates</h2><ul><li>Cars pay least.</li><li>Lorries pay most.</li></ul>
<table><tr><th>Vehicle</th><th>Toll</th></tr><tr><td>Car</td><td>2</td></tr></table>
<pre><code class="language-go">if lorry {
	toll *= 6
}</code></pre>
<p>The rates are reviewed every year by the authority that keeps the bridge, and published in the spring.</p></article></main>
<footer>All rights reserved</footer><script>track()</script>`

func (f fetching) article(t *testing.T) {
	caller := f.node.Account(t, "1")
	address := f.publish("tolls", htmlPage("Tolls &amp; roads", articleBody))
	markdown := fetch(caller, address).
		Want(200, "tool", "web-fetch", "charge_usd", "0.0009", "items.#", "1", "items.0.url", address, "items.0.title",
			"Tolls & roads").Text("items.0.markdown")
	e2e.WantPhrases(t, markdown, "[its history]("+f.public.URL+"/history?era=1)", "\n## Rates\n", "- Cars pay least.\n- Lorries pay most.",
		"| Vehicle | Toll |", "| Car | 2 |", "```go\nif lorry {\n\ttoll *= 6\n}\n```")
	wantAbsent(t, markdown, "Shop", "privacy", "Buy now", "rights reserved", "track()")

	got := caller.MCP("/mcp").Call("web_fetch", `{"url":%q}`, address).Want(" · web-fetch · succeeded · 1 result · charged $0.0009")
	if !strings.HasSuffix(got.Text, "\nTitle: Tolls & roads\nURL: "+address+"\n\n"+markdown) || got.StructuredContent != nil {
		t.Errorf("want the page after the header, got:\n%s", got.Text)
	}
	if got := caller.MCP("/mcp?output=json").Call("web_fetch", `{"url":%q}`, address).Want(); got.Get("items.0.markdown").Str != markdown {
		t.Errorf("output=json gave %s", got.Text)
	}
	caller.WantSpent("0.0027")
}

func (f fetching) charsets(t *testing.T) {
	caller := f.node.Account(t, "1")
	for _, page := range []struct {
		encoding                encoding.Encoding
		contentType, head, text string
	}{
		{charmap.Windows1252, "text/html; charset=iso-8859-1", "", "Péage à 2 €"},
		{charmap.Windows1251, "text/html", `<meta http-equiv="Content-Type" content="text/html; charset=windows-1251">`, "Плата за проезд"},
		{japanese.ShiftJIS, "text/html", `<meta charset="Shift_JIS">`, "通行料金"},
		{unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "text/html", "", "Διόδια"},
		{unicode.UTF8BOM, "text/html", "", "Mýtné"},
		{unicode.UTF8, "text/html", "", "Köprü ücreti"},
	} {
		encoded, err := page.encoding.NewEncoder().String("<!doctype html>" + page.head + "<title>" + page.text + "</title><p>" + page.text)
		if err != nil {
			t.Fatal(err)
		}
		fetch(caller, f.publish("page", file(page.contentType, encoded))).
			Want(200, "items.0.title", page.text, "items.0.markdown", page.text)
	}
}

func (f fetching) textFormats(t *testing.T) {
	caller := f.node.Account(t, "1")
	for _, document := range []struct{ name, contentType, content, title, markdown string }{
		{"notes.txt", "text/plain", "Péage <b>2</b>\n\n  indented\n", "notes.txt", "Péage <b>2</b>\n\n  indented"},
		{"windows.txt", "text/plain", "\uFEFFPéage <b>2</b>\r\n\r\n  indented\r\n", "windows.txt", "Péage <b>2</b>\n\n  indented"},
		{"latin.txt", "text/plain; charset=ISO-8859-1", "P\xe9age", "latin.txt", "Péage"},
		{"notepad.txt", "text/plain", "\xff\xfeP\x00\xe9\x00a\x00g\x00e\x00", "notepad.txt", "Péage"},
		{"README.md", "text/markdown", "# Tolls\n\n* one\n", "Tolls", "# Tolls\n\n* one"},
		{"rates", "application/json", `{"id":9007199254740993}`, "rates", "```json\n{\"id\":9007199254740993}\n```"},
		{"unlabelled", "application/octet-stream", "<!doctype html><title>Tolls</title><p>Two.", "Tolls", "Two."},
	} {
		fetch(caller, f.publish(document.name, file(document.contentType, document.content))).
			Want(200, "items.0.title", document.title, "items.0.markdown", document.markdown)
	}
}

// pdfOf has a page for each text.
func pdfOf(title string, texts ...string) string {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Title(" + title + ")>>"}
	var pages string
	for _, text := range texts {
		drawing := "BT /F 12 Tf 72 700 Td (" + text + ") Tj ET"
		pages += fmt.Sprintf("%d 0 R ", len(objects)+1)
		objects = append(objects,
			fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %d 0 "+
				"R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>", len(objects)+2),
			fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(drawing), drawing))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Kids[%s]/Count %d>>", pages, len(texts))
	return pdfFile(objects)
}

// pdfFile takes the catalog first and the title third.
func pdfFile(objects []string) string {
	body, index := "%PDF-1.4\n", fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		index += fmt.Sprintf("%010d 00000 n \n", len(body))
		body += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%s%strailer\n<</Size %d/Root 1 0 R/Info 3 0 R>>\nstartxref\n%d\n%%%%EOF\n", body, index, len(objects)+1, len(body))
}

func (f fetching) pdf(t *testing.T) {
	caller := f.node.Account(t, "1")
	for _, contentType := range []string{"application/pdf", "application/octet-stream"} {
		fetch(caller, f.publish("report.pdf", file(contentType, pdfOf("Annual report", "Tolls rose.", "Traffic fell.")))).
			Want(200, "items.0.title", "Annual report", "items.0.markdown", "Tolls rose.\n\nTraffic fell.")
	}
	wantFailed(fetch(caller, f.publish("scan.pdf", file("application/pdf", pdfOf("A scan", "")))), "UNSUPPORTED", "no text")
	wantFailed(fetch(caller, f.publish("broken.pdf", file("application/pdf", "%PDF-1.4 and no more"))), "UNSUPPORTED", "damaged")
	caller.WantSpent("0.0018")
}

func (f fetching) pastedAddresses(t *testing.T) {
	caller := f.node.Account(t, "1")
	address := f.publish("echo", func(w http.ResponseWriter, r *http.Request) {
		file("text/plain", "Asked for "+r.URL.Query().Get("q")+r.Header.Get("Authorization"))(w, r)
	})
	for _, pasted := range []string{" " + address + "?q=a+b\r\n", "<" + address + "?q=a b>", "“" + address + "?q=a%20b#part”"} {
		fetch(caller, pasted).Want(200, "items.0.markdown", "Asked for a b")
	}
	for _, wrong := range []string{"file:///notes.txt", "how do tolls work", "mailto:a@example.com", "http://"} {
		fetch(caller, wrong).WantError(400, "VALIDATION_FAILED", "is not a web address")
	}
	raw := f.publish("raw", func(w http.ResponseWriter, r *http.Request) { file("text/plain", r.URL.RawQuery)(w, r) })
	fetch(caller, raw+`?q="péage"&page=2`).Want(200, "items.0.markdown", "q=%22p%C3%A9age%22&page=2")
	caller.WantSpent("0.0036")
}

func (f fetching) password(t *testing.T) {
	address := f.publish("members", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "hunter2" {
			htmlPage("Members", `<p>See <a href="/rates">the rates</a> for members.`)(w, r)
		}
	})
	fetch(f.node.Account(t, "1"), strings.Replace(address, "//", "//ada:hunter2@", 1)).
		Want(200, "items.0.url", address, "items.0.markdown", "See [the rates]("+f.public.URL+"/rates) for members.")
}

func (f fetching) redirects(t *testing.T) {
	caller := f.node.Account(t, "1")
	final := f.publish("final", htmlPage("Final", `<p>See <a href="next">the next page</a> for the rates.`))
	refreshing := f.publish("refreshing", htmlPage("Moved", `<meta http-equiv="refresh" content="0; url=`+final+`">`))
	found := fetch(caller, f.publish("moved", redirect(refreshing))).Want(200, "items.0.url", final)
	e2e.WantPhrases(t, found.Text("items.0.markdown"), strings.TrimSuffix(final, "final")+"next")

	var hops atomic.Int64
	wantFailed(fetch(caller, f.publish("loop", counted(&hops, redirect("loop")))), "UPSTREAM_FAILED", "redirected more than 10 times")
	if hops.Load() != 11 {
		t.Errorf("a loop was followed %d times", hops.Load())
	}
	endless := f.publish("endless", func(w http.ResponseWriter, r *http.Request) {
		htmlPage("Moved", `<meta http-equiv="refresh" content="0; url=?`+r.URL.RawQuery+`x">`)(w, r)
	})
	wantFailed(fetch(caller, endless), "UPSTREAM_FAILED", "<meta>")
	caller.WantSpent("0.0009")
}

// partsOf strips what stands above the page in each answer.
func partsOf(texts []string) (parts []string) {
	for _, text := range texts {
		_, part, _ := strings.Cut(text, "\n\n")
		parts = append(parts, strings.TrimSpace(part))
	}
	return parts
}

func (f fetching) longPage(t *testing.T) {
	caller := f.node.Account(t, "1")
	agent := caller.MCP("/mcp")
	var body strings.Builder
	for i := range 120 {
		fmt.Fprintf(&body, "<h2>Chapter %d</h2><p>%s</p><pre>a := %[1]d\n\nb := a</pre>", i,
			strings.Repeat("Über die Brücke führt der Weg. ", 12))
	}
	var reads atomic.Int64
	first := agent.Call("web_fetch", `{"url":%q}`, f.publish("book", counted(&reads, htmlPage("A book", "<article>"+body.String()))))
	parts := partsOf(readToEnd(t, agent, first))
	whole := caller.Get("/v1/tools/runs/" + first.RunID()).Want(200).Text("items.0.markdown")
	if len(parts) != 5 || strings.Join(parts, "\n\n") != whole {
		t.Errorf("%d parts, want 5 that are cut between blocks and add up to the page", len(parts))
	}
	if again := agent.Call("get_run", `{"run_id":%q}`, first.RunID()); again.Text != first.Text {
		t.Errorf("get_run shows the page otherwise:\n%.500s", again.Text)
	}
	caller.Post("/v1/web/fetch", `{"run_id":%q,"offset":100}`, first.RunID()).Want(200, "items.0.markdown", whole)
	if caller.WantSpent("0.0009"); reads.Load() != 1 {
		t.Errorf("the page was fetched %d times", reads.Load())
	}
}

func (f fetching) wideCharacters(t *testing.T) {
	agent := f.node.Account(t, "1").MCP("/mcp")
	text := strings.Repeat("🌉", 20_000)
	parts := partsOf(readToEnd(t, agent, agent.Call("web_fetch", `{"url":%q}`, f.publish("bridges.txt", file("text/plain", text)))))
	if strings.Join(parts, "") != text {
		t.Error("the parts do not add up to the page")
	}
}

func (f fetching) badContinuations(t *testing.T) {
	caller := f.node.Account(t, "1")
	agent := caller.MCP("/mcp")
	address := f.publish("short.txt", file("text/plain", "Short."))
	id := agent.Call("web_fetch", `{"url":%q}`, address).Want().RunID()
	agent.Call("web_fetch", `{"run_id":%q,"offset":6}`, id).Want("nothing past the page's 6 characters")
	agent.Call("web_fetch", `{"url":%q,"run_id":%q,"offset":2}`, address, id).Want("\n\nort.")
	agent.Call("web_fetch", `{"url":%q,"offset":2}`, address).WantError("VALIDATION_FAILED", "offset needs the run_id")
	agent.Call("web_fetch", `{}`).WantError("VALIDATION_FAILED", "Give url")
	f.node.Account(t, "1").MCP("/mcp").Call("web_fetch", `{"run_id":%q}`, id).WantError("NOT_FOUND")
	caller.Get("/v1/images/jobs/"+id).WantError(404, "NOT_FOUND", "is a run of web-fetch")
	caller.WantSpent("0.0009")
}

func (f fetching) unreadable(t *testing.T) {
	caller := f.node.Account(t, "1")
	for _, page := range []struct {
		reply      http.HandlerFunc
		code, says string
	}{
		{http.NotFound, "UPSTREAM_FAILED", "HTTP 404"},
		{answer(403, "No robots"), "UPSTREAM_FAILED", "HTTP 403"},
		{answer(503, "Later"), "UPSTREAM_FAILED", "HTTP 503"},
		{hangUp, "UPSTREAM_FAILED", "could not be reached"},
		{answer(200, "Half", "Content-Length", "100"), "UPSTREAM_FAILED", "broke off"},
		{file("image/png", "\x89PNG"), "UNSUPPORTED", `"image/png"`},
		{file("application/octet-stream", "PK\x03\x04"), "UNSUPPORTED", "not a whole zip archive"},
		{file("text/html", ""), "UNSUPPORTED", "no text"},
		{htmlPage("App", `<div id="root"></div><noscript>Please enable JavaScript.</noscript><script src="app.js"></script>`),
			"UNSUPPORTED", "no text of its own"},
		{htmlPage("Deep", strings.Repeat("<div>", 100_000)), "UNSUPPORTED", "too deeply nested"},
		{answer(200, "", "Content-Length", "30000000"), "TOO_LARGE", "20 MiB"},
	} {
		wantFailed(fetch(caller, f.publish("page", page.reply)), page.code, page.says)
	}
	caller.MCP("/mcp").Call("web_fetch", `{"url":%q}`, f.publish("gone", http.NotFound)).
		WantError("UPSTREAM_FAILED", "HTTP 404", "charged $0")
	caller.WantSpent("0")
}

func (f fetching) privateAddresses(t *testing.T) {
	caller := f.node.Account(t, "1")
	for _, address := range []string{
		f.private.URL,
		strings.Replace(f.private.URL, "127.0.0.1", "localhost", 1),
		f.publish("redirect", redirect(f.private.URL)),
		f.publish("refresh", htmlPage("Moved", `<meta http-equiv="refresh" content="0; url=`+f.private.URL+`">`)),
	} {
		wantFailed(fetch(caller, address), "BLOCKED_ADDRESS", "private or reserved", "TOOLBOOTH_EGRESS_ALLOW")
	}
	caller.MCP("/mcp").Call("web_fetch", `{"url":%q}`, f.private.URL).WantError("BLOCKED_ADDRESS")
	caller.WantSpent("0")
}

func (f fetching) slowDrip(t *testing.T) {
	caller := f.node.Account(t, "1")
	address := f.publish("drip", func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			_, _ = io.WriteString(w, "drip ")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(200 * time.Millisecond)
		}
	})
	agent := caller.MCP("/mcp")
	waiting := agent.Call("web_fetch", `{"url":%q,"wait":0}`, address).Want("Still running. Call get_run(")
	agent.Call("get_run", `{"run_id":%q}`, waiting.RunID()).WantError("UPSTREAM_FAILED", "timed out")
	caller.WantSpent("0")
}

func (f fetching) bomb(t *testing.T) {
	caller := f.node.Account(t, "1")
	packed := func(content string) string {
		return f.publish("page", answer(200, content, "Content-Type", "text/plain", "Content-Encoding", "gzip"))
	}
	fetch(caller, packed(compressed("Packed.", "gzip"))).Want(200, "items.0.markdown", "Packed.")
	wantFailed(fetch(caller, packed(strings.Repeat(compressed(strings.Repeat("a", 1<<20), "gzip"), 2048))), "TOO_LARGE", "20 MiB")
	caller.WantSpent("0.0009")
}

func (f fetching) untrustedCertificate(t *testing.T) {
	caller := f.node.Account(t, "1")
	// An address without a scheme means https.
	wantFailed(fetch(caller, f.untrusted+"/tolls"), "UPSTREAM_FAILED", "TLS certificate")
	caller.WantSpent("0")
}

func (f fetching) footerAlone(t *testing.T) {
	caller := f.node.Account(t, "1")
	wantFailed(fetch(caller, f.publishSample(t, "timer-footer.html")), "UNSUPPORTED", "browser_run")
	wantFailed(fetch(caller, f.publish("bare", htmlPage("Bare", "<footer>Harbour Ferries</footer>"))), "UNSUPPORTED", "only a footer")
	caller.WantSpent("0")
}
