package chrome

import (
	"cmp"
	"fmt"
	"hash"
	"hash/fnv"
	"image"
	"slices"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/cdp"
)

const maxLine = 2000

// refTable numbers elements. An element keeps its number while it is on the page and no number
// is used twice, so a stale number can never hit something else.
type refTable struct {
	last    int
	nodes   map[int]node
	numbers map[node]int
	frames  []node
	// secret holds the fields that were given a secret.
	secret      map[node]bool
	showsSecret bool
	// names holds what each control is called, also for the elements inside it.
	names map[node]string
}

// fullerName prefers the name of the control that an element belongs to, if that says all that its own label does.
func (t *refTable) fullerName(element node, label string) string {
	if name := t.names[element]; strings.Contains(name, label) {
		return name
	}
	return label
}

func (t *refTable) markSecret(ref int) {
	if t.secret == nil {
		t.secret = map[node]bool{}
	}
	t.secret[t.nodes[ref]] = true
}

type line struct {
	text string
	box  image.Rectangle
}

// outline writes a page as lines of text in which each control has a number.
type outline struct {
	hide     Redactor
	previous refTable
	refs     refTable
	// sameDocument is whether it is worth marking the elements that are new.
	sameDocument bool

	documents []*document
	lines     []line
	// masks are the places where a secret is on the screen.
	masks []image.Rectangle
	marks []Mark
	// window is the part of the tab that shows the current frame.
	window image.Rectangle
	// digest covers the content without the numbers, which change on a reload.
	digest hash.Hash64

	pending strings.Builder
	box     image.Rectangle
	prefix  string
	// inRow keeps a table row on one line, whatever its cells hold.
	inRow bool
	lastY int
}

func newOutline(tab *snapshot, previous refTable, hide Redactor) *outline {
	o := &outline{hide: hide, previous: previous, digest: fnv.New64a(), window: image.Rect(0, 0, Width, Height)}
	o.refs = refTable{last: previous.last, secret: previous.secret, nodes: map[int]node{}, numbers: map[node]int{}}
	o.refs.names = map[node]string{}
	o.sameDocument = len(previous.frames) > 0 && previous.frames[0].view == tab.view && previous.frames[0].document == tab.document
	o.document(newDocument(tab, 0, image.Point{}))
	return o
}

func (o *outline) document(d *document) {
	o.refs.frames = append(o.refs.frames, d.node(0))
	o.documents = append(o.documents, d)
	d.findRoles(o.hide)
	o.children(d, 0, false)
	o.endLine()
}

func (d *document) node(i int) node {
	return node{view: d.view, document: d.document, frame: cdp.FrameID(d.text(d.raw.FrameID)), id: d.nodes.BackendNodeID[i]}
}

// children skips plain text when muted: it has been given as a control's name.
func (o *outline) children(d *document, parent int, muted bool) {
	for i := parent + 1; i < d.end[parent]; i = d.end[i] {
		switch {
		case d.tags[i] != "":
			o.element(d, i, muted)
		case d.nodes.NodeType[i] != textNode:
			o.children(d, i, muted)
		case !muted && d.visible(i):
			o.writeText(d.text(d.nodes.NodeValue[i]), d.box(i))
		}
	}
}

func (o *outline) element(d *document, i int, muted bool) {
	tag := d.tags[i]
	switch tag {
	case "head", "script", "style", "template", "noscript":
		return
	case "iframe", "frame":
		o.frame(d, i)
		return
	}
	if d.startsLine(i) && !muted {
		o.breakLine()
		defer o.breakLine()
	}
	switch {
	case !d.visible(i) || muted:
	case isHeadingTag(tag) && !o.inRow:
		o.prefix = strings.Repeat("#", int(tag[1]-'0')) + " "
		defer func() { o.endLine(); o.prefix = "" }()
	case tag == "tr" && d.end[i]-i < 200:
		defer func(outer bool) { o.inRow = outer }(o.inRow)
		o.inRow = true
	case (tag == "td" || tag == "th") && strings.TrimSpace(o.pending.String()) != "":
		o.pending.WriteString(" | ")
	case tag == "img" && d.attribute(i, "alt") != "":
		o.writeText(" (image: "+d.attribute(i, "alt")+") ", d.box(i))
	}
	if role := d.roles[i]; role != "" {
		muted = o.control(d, i, role) || muted
	} else if control, isLabel := d.labelled[i]; isLabel && d.roles[control] != "" {
		name, _ := d.name(control, d.roles[control])
		muted = muted || len(name) <= maxName && name == d.words(i, false)
	}
	if tag != "select" && tag != "textarea" && tag != "input" {
		o.children(d, i, muted)
	}
}

func isHeadingTag(tag string) bool {
	return len(tag) == 2 && tag[0] == 'h' && tag[1] >= '1' && tag[1] <= '6'
}

// control writes one numbered element, and reports whether that took care of the text inside it.
func (o *outline) control(d *document, i int, role string) bool {
	element, box := d.node(i), d.box(i)
	number, known := o.previous.numbers[element]
	if !known {
		o.refs.last++
		number = o.refs.last
	}
	o.refs.nodes[number] = element
	o.refs.numbers[element] = number

	label, labelled := d.labels[i]
	if labelled {
		box = box.Union(d.box(label))
	}
	quote := func(text string, limit int) string { return strconv.Quote(clip(o.hideAt(text, box), limit)) }
	name, fromContent := d.name(i, role)
	for inner := i; inner < d.end[i]; inner++ {
		if d.tags[inner] != "" {
			o.refs.names[d.node(inner)] = name
		}
	}
	o.mark(d, i, number, box)
	nameLimit := maxName
	if !fromContent && len(name) > maxName {
		nameLimit = maxOpening
	}
	// A page may reformat a secret, or spread it over boxes of one character each, past recognition.
	if role != "password" && d.values[i] != "" && (o.refs.secret[element] || len(o.refs.secret) > 0 && d.attribute(i, "maxlength") == "1") {
		d.values[i] = "[secret]"
		o.masks = append(o.masks, d.box(i))
	}
	description := role + " " + quote(name, nameLimit) + " " + d.state(i, role, quote)
	o.pending.WriteByte(' ')
	if !known && o.sameDocument {
		o.pending.WriteByte('*')
	}
	o.pending.WriteString("[" + strconv.Itoa(number) + "] ")
	o.writeText(description+" ", box)
	return fromContent
}

func (o *outline) frame(d *document, i int) {
	box := d.box(i)
	if !d.visible(i) || box.Dx() < 2 || box.Dy() < 2 {
		return
	}
	var inner *document
	if index, local := d.content[i]; local {
		inner = newDocument(d.snapshot, index, box.Min)
	} else if remote := d.frames[d.nodes.BackendNodeID[i]]; remote != nil {
		inner = newDocument(remote, 0, box.Min)
	}
	o.endLine()
	if inner == nil {
		o.lines = append(o.lines, line{"(a frame that could not be read)", box})
		if len(o.refs.secret) > 0 {
			o.masks = append(o.masks, box)
		}
		return
	}
	defer func(outer bool) { o.inRow = outer }(o.inRow)
	o.inRow = false
	defer func(outer image.Rectangle) { o.window = outer }(o.window)
	o.window = o.window.Intersect(box)
	o.lines = append(o.lines, line{"(frame " + clip(o.hide(inner.text(inner.raw.DocumentURL)), maxLink) + ")", box})
	inner.owner = d.node(i)
	o.document(inner)
	o.lines = append(o.lines, line{"(end of frame)", box})
}

func (o *outline) hideAt(text string, box image.Rectangle) string {
	hidden := o.hide(text)
	if hidden != text {
		o.masks = append(o.masks, box)
	}
	return hidden
}

func (o *outline) writeText(text string, box image.Rectangle) {
	o.pending.WriteString(text)
	o.digest.Write([]byte(text))
	o.box = o.box.Union(box)
}

func (o *outline) breakLine() {
	if o.inRow {
		o.pending.WriteByte(' ')
	} else {
		o.endLine()
	}
}

func (o *outline) endLine() {
	text, box := collapse(o.pending.String()), o.box
	o.pending.Reset()
	o.box = image.Rectangle{}
	if text == "" {
		return
	}
	if box.Empty() {
		box = image.Rect(0, o.lastY, 1, o.lastY+1)
	}
	text = o.prefix + o.hideAt(text, box)
	o.lastY = box.Max.Y
	// A very long line is cut up, each piece at its share of the height, so that scrolling reaches all of it.
	for start := 0; start < len(text); {
		end := len(text)
		if end-start > maxLine {
			end = start + cmp.Or(strings.LastIndexByte(text[start:start+maxLine], ' ')+1,
				len(strings.ToValidUTF8(text[start:start+maxLine], "")), maxLine)
		}
		piece := box
		piece.Min.Y = box.Min.Y + box.Dy()*start/len(text)
		piece.Max.Y = box.Min.Y + box.Dy()*end/len(text)
		o.lines = append(o.lines, line{text[start:end], piece})
		start = end
	}
}

// excerpt returns the lines nearest the viewport that fit in limit bytes, in the page's order.
func (o *outline) excerpt(limit int) string {
	distance := func(i int) int {
		// What lies above has usually been read.
		return max(o.lines[i].box.Min.Y-Height, -8*o.lines[i].box.Max.Y, 0)
	}
	order := make([]int, len(o.lines))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })
	kept := 0
	for ; kept < len(order) && limit > len(o.lines[order[kept]].text); kept++ {
		limit -= len(o.lines[order[kept]].text) + 1
	}
	var above, below, nextY int
	for _, i := range order[kept:] {
		if o.lines[i].box.Max.Y < 0 {
			above++
		} else if below++; below == 1 {
			nextY = o.lines[i].box.Min.Y
		}
	}
	// Scrolling a pane inside the page changes nothing else that the digest covers.
	fmt.Fprint(o.digest, above, below)
	var text strings.Builder
	if above > 0 {
		fmt.Fprintf(&text, "(%d more lines above)\n", above)
	}
	for _, i := range slices.Sorted(slices.Values(order[:kept])) {
		text.WriteString(o.lines[i].text + "\n")
	}
	if below > 0 {
		fmt.Fprintf(&text, "(%d more lines below: scroll %d screens to read on)\n", below, max(nextY/Height, 1))
	}
	return strings.TrimSuffix(text.String(), "\n")
}
