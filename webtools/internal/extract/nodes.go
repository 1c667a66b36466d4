package extract

import (
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func attribute(node *html.Node, name string) string { return dom.GetAttributeOr(node, name, "") }

// wrapperClass reads only the start of an element's attributes, because each of its children may ask.
func wrapperClass(node *html.Node) string {
	const attributes, classBytes = 16, 200
	for _, attr := range node.Attr[:min(len(node.Attr), attributes)] {
		if attr.Key == "class" {
			return attr.Val[:min(len(attr.Val), classBytes)]
		}
	}
	return ""
}

func isHeading(node *html.Node) bool {
	return node.Type == html.ElementNode && dom.NameIsHeading(node.Data)
}

func isBlock(node *html.Node) bool {
	switch node.DataAtom {
	case atom.Td, atom.Th, atom.Tr, atom.Body, atom.Summary, atom.Caption, atom.Center, atom.Noscript:
		return true
	}
	return node.Type == html.ElementNode && dom.NameIsBlockNode(node.Data)
}

func hasChars(node *html.Node, wanted int) bool {
	for child := range node.Descendants() {
		if child.Type == html.TextNode {
			wanted -= countChars(child.Data)
			if wanted <= 0 {
				return true
			}
		}
	}
	return false
}

// textOf keeps the line breaks that <br> and blocks stand for.
func textOf(root *html.Node) string {
	var text []byte
	var collect func(*html.Node)
	collect = func(node *html.Node) {
		if node.Type == html.TextNode {
			text = append(text, node.Data...)
		}
		for child := range node.ChildNodes() {
			collect(child)
		}
		if node.DataAtom == atom.Br || isBlock(node) && len(text) > 0 && text[len(text)-1] != '\n' {
			text = append(text, '\n')
		}
	}
	collect(root)
	return string(text)
}

// looseText leaves out the blocks inside.
func looseText(node *html.Node) string {
	var text strings.Builder
	var collect func(*html.Node)
	collect = func(parent *html.Node) {
		for child := range parent.ChildNodes() {
			if child.Type == html.TextNode {
				text.WriteString(child.Data)
			} else if !isBlock(child) {
				collect(child)
			}
		}
	}
	collect(node)
	return text.String()
}

// spacedText keeps the words of neighbouring elements apart.
func spacedText(root *html.Node) string {
	var text strings.Builder
	for node := range root.Descendants() {
		if node.Type == html.TextNode {
			text.WriteString(node.Data)
			text.WriteByte(' ')
		}
	}
	return text.String()
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func textNode(text string) *html.Node { return &html.Node{Type: html.TextNode, Data: text} }

// element takes its children from wherever they are.
func element(tag atom.Atom, children ...*html.Node) *html.Node {
	node := rename(&html.Node{Type: html.ElementNode}, tag)
	for _, child := range children {
		dom.RemoveNode(child)
		node.AppendChild(child)
	}
	return node
}

func rename(node *html.Node, tag atom.Atom) *html.Node {
	node.DataAtom = tag
	node.Data = tag.String()
	return node
}

func setText(node *html.Node, text string) {
	dropChildren(node, func(*html.Node) bool { return true })
	node.AppendChild(textNode(text))
}

// dropChildren removes every descendant that unwanted picks, outermost first.
func dropChildren(parent *html.Node, unwanted func(*html.Node) bool) {
	var next *html.Node
	for node := parent.FirstChild; node != nil; node = next {
		next = node.NextSibling
		if unwanted(node) {
			parent.RemoveChild(node)
		} else {
			dropChildren(node, unwanted)
		}
	}
}
