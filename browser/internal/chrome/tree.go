package chrome

import (
	"cmp"
	"context"
	"image"
	"net/url"
	"slices"
	"strings"
)

// maxTreeNodes bounds a tree. A larger page has none, because half a page could hide an element's twin.
const maxTreeNodes = 60_000

// Tree is what a page shows, frames included, with every secret hidden.
// Its nodes are in the page's order, so the descendants of node i are i+1 up to its End.
type Tree struct{ Nodes []Node }

// Node is an element or a text.
type Node struct {
	// Parent is -1 for the page itself.
	Parent, End int
	// Tag is empty for a text.
	Tag, Text string
	Origin    string
	Box       image.Rectangle

	// Ref and Role are set for a control. An image has a Name too.
	Ref        int
	Role, Name string
	Link       string
	Disabled   bool
	// Options are the labels and values of a select.
	Options []string

	// Landmark names a part of the page, such as "nav" or "dialog Confirm".
	Landmark string
	Heading  bool
	// Item is a row, a list's item or an article.
	Item bool

	element node
}

var landmarkRoles = map[string]string{
	"navigation": "nav", "complementary": "aside", "contentinfo": "footer", "banner": "header", "main": "main",
	"dialog": "dialog", "alertdialog": "dialog",
}

// tree is made from the documents that the outline has read.
func (o *outline) tree() *Tree {
	b := treeBuilder{outline: o}
	b.document(o.documents[0], -1, "")
	if len(b.nodes) > maxTreeNodes {
		return nil
	}
	b.hideSecrets()
	return &Tree{Nodes: b.nodes}
}

type treeBuilder struct {
	*outline
	nodes []Node
}

// document takes its parent's origin for a frame that has no address of its own.
func (b *treeBuilder) document(d *document, parent int, origin string) {
	if address := d.text(d.raw.DocumentURL); CheckURL(address) == nil {
		parsed, _ := url.Parse(address)
		origin = parsed.Scheme + "://" + parsed.Host
	}
	at := len(b.nodes)
	b.nodes = append(b.nodes, Node{Parent: parent, Tag: "#document", Origin: origin})
	b.children(d, 0, at)
	b.nodes[at].End = len(b.nodes)
}

// children joins texts that follow each other, as frameworks and the marks of a search split them up.
func (b *treeBuilder) children(d *document, of, parent int) {
	var text strings.Builder
	var box image.Rectangle
	endText := func() {
		if words := collapse(text.String()); words != "" {
			b.nodes = append(b.nodes, Node{Parent: parent, End: len(b.nodes) + 1, Text: words, Origin: b.nodes[parent].Origin, Box: box})
		}
		text.Reset()
		box = image.Rectangle{}
	}
	for i := of + 1; i < d.end[of] && len(b.nodes) <= maxTreeNodes; i++ {
		switch tag := d.tags[i]; {
		case tag != "" && tag != "mark":
			endText()
			b.element(d, i, parent)
			i = d.end[i] - 1
		case d.nodes.NodeType[i] == textNode && d.visible(i):
			text.WriteString(d.text(d.nodes.NodeValue[i]))
			box = box.Union(d.box(i))
		}
	}
	endText()
}

func (b *treeBuilder) element(d *document, i, parent int) {
	tag := d.tags[i]
	if tag == "head" || tag == "script" || tag == "style" || tag == "template" || strings.HasPrefix(tag, "::") {
		return
	}
	role := d.attribute(i, "role")
	made := Node{
		Parent: parent, Tag: tag, Origin: b.nodes[parent].Origin, Box: d.box(i), Name: d.attribute(i, "alt"), element: d.node(i),
		Landmark: d.landmark(i, role),
		Heading:  isHeadingTag(tag) || tag == "legend" || tag == "caption" || role == "heading",
		Item:     tag == "tr" || tag == "li" || tag == "article" || role == "row" || role == "listitem",
	}
	if made.Ref = b.refs.numbers[made.element]; made.Ref != 0 {
		made.Role = d.roles[i]
		made.Name = b.refs.names[made.element]
		made.Link = d.link(i)
		made.Disabled = d.isDisabled(i)
	}
	at := len(b.nodes)
	b.nodes = append(b.nodes, made)
	switch tag {
	case "select":
		b.nodes[at].Options = d.optionTexts(i)
	case "iframe", "frame":
		if inner := slices.IndexFunc(b.documents, func(inner *document) bool { return inner.owner == made.element }); inner >= 0 {
			b.document(b.documents[inner], at, made.Origin)
		}
	case "textarea", "input":
	default:
		b.children(d, i, at)
	}
	b.nodes[at].End = len(b.nodes)
	if len(b.nodes) == at+1 && made.Ref == 0 && !d.visible(i) {
		b.nodes = b.nodes[:at]
	}
}

func (d *document) landmark(i int, role string) string {
	kind := landmarkRoles[role]
	switch tag := d.tags[i]; tag {
	case "nav", "aside", "footer", "header", "main", "dialog":
		kind = cmp.Or(kind, tag)
	}
	if kind == "" {
		return ""
	}
	return collapse(kind + " " + d.attribute(i, "aria-label"))
}

func (d *document) optionTexts(list int) (texts []string) {
	for i := list + 1; i < d.end[list]; i++ {
		if d.tags[i] == "option" {
			texts = append(texts, d.optionLabel(i), d.attribute(i, "value"))
		}
	}
	return texts
}

// hideSecrets drops the texts at a masked place if a secret runs over several of them.
func (b *treeBuilder) hideSecrets() {
	var all strings.Builder
	for i := range b.nodes {
		each := &b.nodes[i]
		for _, text := range []*string{&each.Text, &each.Name, &each.Link, &each.Landmark} {
			if *text != "" {
				*text = b.hide(*text)
			}
		}
		all.WriteString(each.Text)
	}
	if b.hide(all.String()) == all.String() {
		return
	}
	for i, each := range b.nodes {
		if each.Tag == "" && slices.ContainsFunc(b.masks, each.Box.Overlaps) {
			b.nodes[i].Text = "[secret]"
		}
	}
}

// NodeAt returns the position in the tree of the innermost element at a point, or -1.
func (s *Session) NodeAt(ctx context.Context, tree *Tree, point Point) int {
	var found hit
	err := s.onTab(ctx, func(ctx context.Context, tab *view) (err error) {
		found, err = s.hitTest(ctx, tab, point)
		return err
	})
	if err != nil || tree == nil {
		return -1
	}
	return slices.IndexFunc(tree.Nodes, func(each Node) bool { return each.element == found.node })
}

// ScrollTo brings an element into view, whether or not it has a ref.
func (s *Session) ScrollTo(ctx context.Context, target Node) error {
	return s.onTab(ctx, func(ctx context.Context, _ *view) error {
		element, err := s.hold(ctx, target.element)
		if err == nil {
			_, err = element.evaluate(ctx, "scroll", 0)
		}
		return err
	})
}
