package extract

import (
	"regexp"
	"strings"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
)

var foldable = regexp.MustCompile(`(?i)accordion|collaps|tabpanel|tab-?(pane|content)|faq|answer|expand|spoiler|region`)

// dropHidden spares what a click unfolds, and pages that stay hidden until their scripts have run.
func dropHidden(page *box) {
	page.prune(func(b *box) bool { return b.code == 0 && isHidden(b.node) && !awaitsScripts(b, page) && !isFolded(b) })
}

// isHidden reads only the element itself; style sheets are not fetched.
func isHidden(node *html.Node) bool {
	for _, attr := range node.Attr {
		switch attr.Key {
		case "hidden":
			return attr.Val != "until-found"
		case "aria-hidden":
			if attr.Val == "true" {
				return true
			}
		case "style":
			style := strings.ReplaceAll(attr.Val, " ", "")
			if strings.Contains(style, "display:none") || strings.Contains(style, "visibility:hidden") {
				return true
			}
		case "class":
			// "hidden md:block" is hidden on telephones only.
			if !strings.Contains(attr.Val, ":") && !strings.Contains(attr.Val, "-block") && !strings.Contains(attr.Val, "-flex") {
				for class := range strings.FieldsSeq(attr.Val) {
					if class == "hidden" || class == "hide" || class == "d-none" || class == "is-hidden" {
						return true
					}
				}
			}
		}
	}
	return false
}

func awaitsScripts(b, page *box) bool {
	const shortestPage = 1000
	switch {
	case b.mains > 0 && b.prose > 0, strings.HasPrefix(attribute(b.node, "id"), "S:"): // React streams its parts under such ids.
		return true
	case b.chars*2 > page.chars && (b.titles > 0 || b.prices >= gridPrices && b.prices*10 >= page.prices*9):
		return true
	}
	// Long terms of sale are often hidden in a page that is whole without them.
	isWholeWithout := b.titles == 0 && page.titles > 0 && page.chars-b.chars > shortestPage
	return b.prose > 0 && b.prose*2 >= page.prose && !isWholeWithout
}

func isFolded(b *box) bool {
	const panelChars, questionChars = 150, 200
	if b.prose == 0 {
		return attribute(b.node, "role") == "tabpanel" ||
			b.chars > panelChars && b.linked*3 < b.chars && foldable.MatchString(attribute(b.node, "class"))
	}
	before := dom.PrevSiblingElement(b.node)
	if before != nil && !hasChars(before, questionChars) && strings.Contains(textOf(before), "?") {
		return true
	}
	names := attribute(b.node, "role") + attribute(b.node, "class") + attribute(b.node, "id") + wrapperClass(b.node.Parent)
	return foldable.MatchString(names)
}
