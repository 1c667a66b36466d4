package extract

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	// sentenceChars tells running text from labels and menu entries, and priceChars a price tag from a remark about money.
	sentenceChars = 60
	priceChars    = 25
	// gridPrices is more than one product shows.
	gridPrices = 6
)

// box is an element and how much text of each kind it holds.
type box struct {
	node     *html.Node
	children []*box
	labels   []string
	// digest is a hash of the text, once dropCopies has run.
	digest uint64
	amounts
	// loose is the text that no block inside has claimed: the paragraph that this element is part of.
	loose struct{ chars, linked int }
}

// amounts add up from children to parents.
type amounts struct {
	chars  int // letters and digits
	linked int // chars inside links
	prose  int // chars in paragraphs long enough to be sentences, and in code
	code   int // chars in code blocks
	links  int
	titles int // <h1> elements
	mains  int // elements that declare themselves the main content
	prices int

	headings       int
	linkedHeadings int // those that lead to another page, as a teaser's does
}

func (a *amounts) add(b amounts) {
	a.chars += b.chars
	a.linked += b.linked
	a.prose += b.prose
	a.code += b.code
	a.links += b.links
	a.titles += b.titles
	a.mains += b.mains
	a.prices += b.prices
	a.headings += b.headings
	a.linkedHeadings += b.linkedHeadings
}

func sum(boxes []*box) (total amounts) {
	for _, b := range boxes {
		total.add(b.amounts)
	}
	return total
}

func measure(root *html.Node) *box { return (&box{node: root}).recount() }

// recount brings the amounts up to date after elements were removed. It reuses the boxes, which are much of a large page's memory.
func (b *box) recount() *box {
	b.count(false)
	return b
}

func (b *box) count(inLink bool) {
	node, former := b.node, b.children
	*b = box{node: node, children: former[:0]}
	isLink := node.DataAtom == atom.A && attribute(node, "href") != ""
	inLink = inLink || isLink
	for child := range node.ChildNodes() {
		if child.Type == html.TextNode {
			chars := countChars(child.Data)
			b.chars += chars
			if chars < priceChars && strings.ContainsAny(child.Data, "$€£¥₹") {
				b.prices++
			}
			b.loose.chars += chars
			if inLink {
				b.linked += chars
				b.loose.linked += chars
			}
			continue
		}
		for len(former) > 0 && former[0].node != child {
			former = former[1:]
		}
		if len(former) == 0 {
			former = []*box{{node: child}}
		}
		inner := former[0]
		former = former[1:]
		inner.count(inLink)
		b.children = append(b.children, inner)
		b.add(inner.amounts)
		if !inner.isBlock() {
			b.loose.chars += inner.loose.chars
			b.loose.linked += inner.loose.linked
		}
	}
	b.countSelf(isLink)
}

func (b *box) countSelf(isLink bool) {
	node := b.node
	if b.chars > 0 && isHeading(node) {
		b.headings++
		if b.linked*2 > b.chars && (len(b.children) == 0 || !strings.HasPrefix(attribute(b.children[0].node, "href"), "#")) {
			b.linkedHeadings++
		}
	}
	switch {
	case isLink && b.chars > 0:
		b.links++
	case node.DataAtom == atom.Pre:
		b.prose = b.chars
		b.code = b.chars
	case node.DataAtom == atom.H1 && b.chars > 0:
		b.titles++
	case b.isMain():
		b.mains++
	}
	if b.isBlock() && b.code == 0 && b.loose.chars-b.loose.linked >= sentenceChars && b.loose.linked*2 < b.loose.chars {
		b.prose += b.loose.chars
	}
}

func (b *box) isMain() bool {
	return b.node.DataAtom == atom.Main || attribute(b.node, "role") == "main"
}

// isFlow reports whether the box's own children are running text.
func (b *box) isFlow() bool {
	return slices.ContainsFunc(b.children, func(child *box) bool {
		return child.node.DataAtom == atom.P && child.prose > 0 || child.node.DataAtom == atom.Pre
	})
}

func (b *box) isBlock() bool { return isBlock(b.node) }

// weight is how much a reader would miss the box: sentences count most, and bare links least.
func (a *amounts) weight() float64 {
	rest := a.chars - a.prose
	linked := min(a.linked, rest)
	return float64(a.prose) + 0.8*float64(rest-linked) + 0.4*float64(linked)
}

// prune removes the boxes that unwanted picks, outermost first. Amounts are stale until a recount.
func (b *box) prune(unwanted func(*box) bool) {
	if b.node.DataAtom == atom.Pre || b.node.DataAtom == atom.Code {
		return // Highlighters name their spans "comment", "tag" and the like.
	}
	b.children = slices.DeleteFunc(b.children, func(child *box) bool {
		if !unwanted(child) {
			child.prune(unwanted)
			return false
		}
		if child.node.DataAtom == atom.Td || child.node.DataAtom == atom.Th {
			// The cell stays, so that its neighbours keep their columns.
			dropChildren(child.node, func(*html.Node) bool { return true })
		} else {
			b.node.RemoveChild(child.node)
		}
		return true
	})
}

// walk visits the box, and its children for as long as enter agrees.
func (b *box) walk(enter func(*box) bool) {
	if enter(b) && b.node.DataAtom != atom.Pre {
		for _, child := range b.children {
			child.walk(enter)
		}
	}
}

// find returns the first box that wanted picks, or nil.
func (b *box) find(wanted func(*box) bool) *box {
	if wanted(b) {
		return b
	}
	for _, child := range b.children {
		if found := child.find(wanted); found != nil {
			return found
		}
	}
	return nil
}

func (b *box) contains(tag atom.Atom) bool {
	return b.find(func(inner *box) bool { return inner.node.DataAtom == tag }) != nil
}

// total adds up the outermost boxes that wanted picks.
func (b *box) total(wanted func(*box) bool) (total amounts) {
	b.walk(func(inner *box) bool {
		picked := wanted(inner)
		if picked {
			total.add(inner.amounts)
		}
		return !picked
	})
	return total
}

// countChars counts an ideograph as three letters, since it says about as much.
func countChars(text string) (count int) {
	for _, r := range text {
		switch {
		case r <= ' ':
		case r >= 0x2E80 && unicode.IsLetter(r):
			count += 3
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			count++
		}
	}
	return count
}
