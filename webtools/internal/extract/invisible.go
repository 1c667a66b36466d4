package extract

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// noscriptChars tells a page's stand-in text from a plea to enable scripts.
const noscriptChars = 400

// dropInvisible removes what nobody reads: code for the browser, controls, and text for screen readers.
func dropInvisible(root *html.Node) {
	dropChildren(root, func(node *html.Node) bool {
		if node.Type != html.ElementNode {
			return node.Type != html.TextNode
		}
		switch node.DataAtom {
		case atom.Head, atom.Title, atom.Script, atom.Style, atom.Link, atom.Meta, atom.Svg, atom.Canvas, atom.Iframe,
			atom.Object, atom.Embed, atom.Video, atom.Audio, atom.Select, atom.Datalist, atom.Input, atom.Textarea,
			atom.Dialog, atom.Noframes, atom.Noembed, atom.Rp, atom.Rt:
			return true
		case atom.Template:
			return attribute(node, "shadowrootmode") == ""
		}
		return isForScreenReaders(node)
	})
	dropChildren(root, func(node *html.Node) bool {
		return node.DataAtom == atom.Noscript && !hasChars(node, noscriptChars)
	})
}

func isForScreenReaders(node *html.Node) bool {
	for class := range strings.FieldsSeq(attribute(node, "class")) {
		if class == "sr-only" || class == "offscreen" || class == "show-for-sr" || class == "a11y" ||
			strings.Contains(class, "isually") || strings.Contains(class, "screen-reader") || strings.Contains(class, "screenreader") {
			return node.DataAtom != atom.H1
		}
	}
	return false
}
