package extract

import (
	"regexp"
	"slices"

	"golang.org/x/net/html/atom"
)

const (
	// shellChars is about a "please enable JavaScript" notice.
	shellChars = 200
	// introChars is as much as a page says around a part that is still loading.
	introChars = 1000
)

var (
	loadingNotice = regexp.MustCompile(`(?i)^\PL*(please wait|one moment|just a moment|(loading|redirecting|fetching|lade[nt]?|lädt|` +
		`wird geladen|chargement|cargando|carregando|caricamento|загрузка|加载中|読み込み中|로딩)(\PL*$|.{0,40}(\.\.\.|…|wait\PL*)$))`)
	scriptNotice = regexp.MustCompile(`(?i)(enable|turn on|requires?) javascript|javascript (is (required|disabled)|enabled)`)
	legalNotice  = regexp.MustCompile(`(?i)^(©|\(c\) \d|copyright (©|\(c\)|\d))|all rights reserved\W*$`)
)

// opening is the start of what a page has to say itself, apart from what every page of its site says.
type opening struct {
	chars int
	// waiting means that a notice, or an empty element, stands in for content.
	waiting bool
	// hasMenu means that the page has links to follow, which is all that an index has.
	hasMenu bool
}

func openingOf(page *box) (found opening) {
	page.walk(func(b *box) bool {
		switch {
		case found.chars >= introChars:
			return false
		case isFrame(b, page):
			found.hasMenu = found.hasMenu || b.node.DataAtom == atom.Nav && b.links > 0
			return false
		case b.chars == 0:
			found.waiting = found.waiting || b.mains > 0 || slices.Contains([]string{"root", "app", "__next"}, attribute(b.node, "id"))
		case b.isBlock() && b.loose.chars > 0:
			found.read(b)
		}
		return true
	})
	return found
}

func (o *opening) read(paragraph *box) {
	if paragraph.loose.chars < shellChars {
		text := oneLine(looseText(paragraph.node))
		if loadingNotice.MatchString(text) || scriptNotice.MatchString(text) {
			o.waiting = true
			return
		}
		if legalNotice.MatchString(text) {
			return
		}
	}
	o.chars += paragraph.loose.chars
}

// isFrame finds what surrounds the content, even where there is none. A tag that was never closed holds more than a frame does.
func isFrame(b, page *box) bool {
	if b.mains > 0 || b.code > 0 || b.prose > introChars {
		return false
	}
	if b.node.DataAtom == atom.Header {
		return b.prose == 0 && b.chars < page.chars
	}
	return slices.ContainsFunc(labelsOf(b.node), func(label string) bool {
		isBelieved := isCertain(label) || label == "footer" || label == "navbar"
		return isBelieved && purposes[label] == furniture && (b.titles == 0 || label == "<landmark>")
	})
}
