package manual

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/network/httpx"
)

var (
	//go:embed page.html
	layoutSource string
	//go:embed page.css
	style string

	layout    = template.Must(template.New("page").Parse(layoutSource))
	styleHash = sha256.Sum256([]byte(style))
	policy    = "default-src 'none'; frame-ancestors 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleHash[:]) + "'"
)

const about = "A tool server for agents: one URL and one key for web search, page reading, images, a browser, " +
	"a catalog of data tools and any MCP server, with an exact bill that never passes its limit."

// Mount serves the manual without a key: as pages at /docs, and as Markdown from /llms.txt.
func (m *Manual) Mount(mux *http.ServeMux, publicURL string) {
	mux.HandleFunc("GET /llms.txt", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = fmt.Fprintf(w,
			"# Toolbooth\n\n> %s\n\nThe MCP endpoint is %s/mcp, and %[2]s/openapi.json describes the REST API.\n\n## Manual\n\n%s",
			about, publicURL, listPages(publicURL+"/docs/", m.Pages()))
	})
	mux.HandleFunc("GET /docs", m.serveIndex)
	mux.HandleFunc("GET /docs/{$}", m.serveIndex)
	mux.HandleFunc("GET /docs/{page...}", m.servePage)
}

func listPages(base string, pages []Passage) string {
	var list strings.Builder
	for _, page := range pages {
		fmt.Fprintf(&list, "- [%s](%s%s.md): %s\n", page.Title, base, page.ID, page.Summary())
	}
	return list.String()
}

func (m *Manual) serveIndex(w http.ResponseWriter, r *http.Request) {
	if query := queryOf(r); query != "" {
		m.render(w, r, http.StatusOK, Passage{Title: "Search", Markdown: "# Search\n\n" + m.listHits(query)})
		return
	}
	var index strings.Builder
	for _, chapter := range m.contents().chapters {
		fmt.Fprintf(&index, "\n## %s\n\n%s", chapter.Title, listPages("", chapter.Pages))
	}
	m.render(w, r, http.StatusOK, Passage{Title: "Manual", Markdown: "# Toolbooth manual\n\n" + about + "\n" + index.String()})
}

func queryOf(r *http.Request) string {
	return fmt.Sprintf("%.200s", strings.TrimSpace(r.URL.Query().Get("q")))
}

// listHits has only the manual's own words in it, so the query cannot become markup.
func (m *Manual) listHits(query string) string {
	var list strings.Builder
	for _, hit := range m.Search(query, docHits) {
		excerpt := strings.ReplaceAll(strings.Trim(hit.Excerpt, "|- "), " | ", " · ")
		fmt.Fprintf(&list, "### [%s](/docs/%s)\n\n%.400s\n\n", hit.Title, hit.ID, excerpt)
	}
	return cmp.Or(list.String(), "Nothing in the manual matches. Try other words, or [the index](/docs).")
}

func (m *Manual) servePage(w http.ResponseWriter, r *http.Request) {
	id := strings.TrimSuffix(r.PathValue("page"), "/")
	page, found := m.Find(id)
	switch {
	case !found && strings.Contains(r.Header.Get("Accept"), "text/html"):
		near := m.listHits(fmt.Sprintf("%.200s", id))
		m.render(w, r, http.StatusNotFound, Passage{Title: "No such page", Markdown: "# The manual has no such page\n\n" + near})
	case !found:
		httpx.WriteError(w, r, fault.New(fault.NotFound, "The manual has no page %.100q. /docs lists them.", id))
	case strings.HasSuffix(r.URL.Path, ".md"):
		w.Header().Set("Content-Type", "text/markdown; charset=utf-8")
		_, _ = io.WriteString(w, page.Markdown)
	default:
		m.render(w, r, http.StatusOK, page)
	}
}

var linkToPage = regexp.MustCompile(`^([\w-]+)\.md(#|$)`)

func (m *Manual) render(w http.ResponseWriter, r *http.Request, status int, page Passage) {
	source := []byte(page.Markdown)
	document := parse(source)
	_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		if link, ok := node.(*ast.Link); ok {
			link.Destination = linkToPage.ReplaceAll(link.Destination, []byte("/docs/$1$2"))
		}
		return ast.WalkContinue, nil
	})
	var body bytes.Buffer
	if err := markdown.Renderer().Render(&body, source, document); err != nil {
		httpx.WriteError(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.WriteHeader(status)
	_ = layout.Execute(w, struct {
		Passage
		Query    string
		Chapters []chapter
		Style    template.CSS
		Body     template.HTML
	}{page, queryOf(r), m.contents().chapters, template.CSS(style), template.HTML(body.String())})
}
