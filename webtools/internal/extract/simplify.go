package extract

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxNesting bounds lists and quotes within each other, since each level indents every line again.
const maxNesting = 16

// simplifier rewrites what pages do for looks into the plain elements that Markdown has.
type simplifier struct {
	pageURL *url.URL
	growth  int
}

func (s *simplifier) simplify(parent *html.Node, nesting int) {
	var next *html.Node
	for node := parent.FirstChild; node != nil && s.growth <= maxGrowth; node = next {
		next = node.NextSibling
		depth := nesting
		switch node.DataAtom {
		case atom.Pre:
			simplifyCode(node)
			s.growth += strings.Count(node.FirstChild.Data, "\n") * nesting * len("  - ")
			continue
		case atom.Img:
			if !s.resolve(node, "src") || oneLine(attribute(node, "alt")) == "" || parent.DataAtom == atom.A {
				parent.RemoveChild(node)
			}
		case atom.A:
			s.simplifyLink(node)
		case atom.Table:
			s.growth += simplifyTable(node) * emptyCellBytes
		case atom.Noscript, atom.Template, atom.Summary, atom.Center, atom.Legend:
			rename(node, atom.Div)
		case atom.Ul, atom.Ol, atom.Blockquote, atom.Li:
			depth++
			if depth > maxNesting || onlyIndentsCode(node) {
				rename(node, atom.Div)
			}
		}
		if isGlued(node, next) {
			parent.InsertBefore(textNode(" "), next)
		}
		s.simplify(node, depth)
	}
	joinText(parent)
}

func onlyIndentsCode(node *html.Node) bool {
	if node.DataAtom != atom.Blockquote {
		return false
	}
	for child := range node.ChildNodes() {
		if child.DataAtom != atom.Pre && (child.Type != html.TextNode || strings.TrimSpace(child.Data) != "") {
			return false
		}
	}
	return true
}

// joinText does in one pass what the converter would do in quadratic time.
func joinText(parent *html.Node) {
	for node := range parent.ChildNodes() {
		pieces := []string{node.Data}
		for node.Type == html.TextNode && node.NextSibling != nil && node.NextSibling.Type == html.TextNode {
			pieces = append(pieces, node.NextSibling.Data)
			parent.RemoveChild(node.NextSibling)
		}
		node.Data = strings.Join(pieces, "")
	}
}

// isGlued finds neighbours that only a style sheet keeps apart, such as a name and its price.
func isGlued(node, next *html.Node) bool {
	if next == nil || node.Parent == nil || node.Type != html.ElementNode || next.Type != html.ElementNode || isBlock(node) ||
		isBlock(next) {
		return false
	}
	if node.Parent.DataAtom == atom.Code || next.DataAtom == atom.Sup || next.DataAtom == atom.Sub || node.Namespace != "" {
		return false
	}
	return hasChars(node, 2) && hasChars(next, 2)
}

func (s *simplifier) simplifyLink(link *html.Node) {
	if !s.resolve(link, "href") {
		rename(link, atom.Span)
		return
	}
	dropChildren(link, func(node *html.Node) bool { return node.DataAtom == atom.Img })
	if dom.FindFirstNode(link, isBlock) == nil {
		return
	}
	// A Markdown link cannot span blocks, so a card's link moves to its heading or first words.
	label := dom.FindFirstNode(link, isHeading)
	if label == nil {
		label = link
	}
	isWords := func(node *html.Node) bool { return node.Type == html.TextNode && countChars(node.Data) > 0 }
	if words := dom.FindFirstNode(label, isWords); words != nil {
		dom.WrapNode(words, &html.Node{Type: html.ElementNode, DataAtom: atom.A, Data: "a", Attr: link.Attr})
	}
	rename(link, atom.Div)
}

// resolve makes an address absolute, and reports whether it leads anywhere that a reader can follow.
func (s *simplifier) resolve(node *html.Node, name string) bool {
	reference := strings.TrimSpace(attribute(node, name))
	target, err := s.pageURL.Parse(reference)
	if err != nil || reference == "" || reference[0] == '#' {
		return false
	}
	node.Attr = []html.Attribute{{Key: name, Val: target.String()}, {Key: "alt", Val: oneLine(attribute(node, "alt"))}}
	s.growth += max(len(node.Attr[0].Val)-len(reference), 0)
	return target.Scheme == "http" || target.Scheme == "https" || target.Scheme == "mailto" || target.Scheme == "tel"
}

var codeLanguage = regexp.MustCompile(`(?:^|\s)(?:language-|lang-|highlight-source-|highlight-|brush: ?)([\w+#]+)`)

// simplifyCode leaves a code block its text and its language, without a highlighter's markup.
func simplifyCode(pre *html.Node) {
	classes := attribute(pre, "class")
	if code := dom.FindFirstNode(pre, func(node *html.Node) bool { return node.DataAtom == atom.Code }); code != nil {
		classes = attribute(code, "class") + " " + classes
	}
	if wrapper := pre.Parent.Parent; wrapper != nil {
		classes += " " + wrapperClass(pre.Parent) + " " + wrapperClass(wrapper)
	}
	dropChildren(pre, func(node *html.Node) bool {
		class := attribute(node, "class")
		return node.DataAtom == atom.Button || class == "linenos" || class == "lineno" || class == "ln"
	})
	setText(pre, strings.Trim(textOf(pre), "\n"))
	pre.Attr = nil
	if match := codeLanguage.FindStringSubmatch(classes); match != nil {
		pre.Attr = []html.Attribute{{Key: "class", Val: "language-" + match[1]}}
	}
}
