// Package extract turns a web page into its title and main text, as Markdown.
// It is for workers: only they bound its memory and time.
package extract

import (
	"cmp"
	"io"
	"net/url"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/toolbooth/toolbooth/internal/text/notation"
)

// Document is what a reader wants from a page.
type Document struct {
	Title    string
	Markdown string
	// Shell means that the page has scripts and little text: a browser may find more.
	Shell bool
	// Placeholder means that its text is only a frame or a notice, such as a footer and "Loading…".
	Placeholder bool
	// Refresh is where a page with next to no text sends browsers, if anywhere.
	Refresh *url.URL
}

// HTML reads a page in UTF-8 that was served from address.
func HTML(page io.Reader, address *url.URL) (Document, error) {
	root, err := parse(page)
	if err != nil {
		return Document{}, err
	}
	facts := readFacts(root, address)
	placeStreamed(root)
	notation.Rewrite(root)
	dropInvisible(root)
	document := Document{Title: facts.title}
	if heading := dom.FindFirstNode(root, func(node *html.Node) bool { return node.DataAtom == atom.H1 }); heading != nil {
		document.Title = cmp.Or(document.Title, oneLine(textOf(heading)))
	}
	whole := measure(root)
	dropHidden(whole)
	own := openingOf(whole.recount())
	content := mainContent(whole, facts)
	isShort := own.chars < shellChars || !hasChars(content, shellChars)
	if isShort {
		document.Refresh = facts.refresh
	}
	document.Shell = facts.scripted && (isShort || own.waiting && own.chars < introChars)
	document.Placeholder = own.chars == 0 && (facts.scripted || !own.hasMenu && !own.waiting)
	if completed, ok := facts.goods.complete(content, facts.title); ok {
		content = completed
		document.Placeholder = false
	}
	document.Markdown, err = markdown(content, facts.base)
	return document, err
}
