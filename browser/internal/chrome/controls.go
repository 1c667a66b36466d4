package chrome

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

const (
	maxName = 200
	// maxOpening is how much of a long text names the control that shows it.
	maxOpening = 50
	maxValue   = 500
	maxLink    = 150
	maxOptions = 60
)

func (d *document) isField(i int, role string) bool {
	return role == "textbox" || role == "select" || d.tags[i] == "input" && role != "button"
}

func (d *document) isDisabled(i int) bool {
	return d.has(i, "disabled") || d.attribute(i, "aria-disabled") == "true"
}

// state describes a control's value and condition. quote hides secrets and shortens.
func (d *document) state(i int, role string, quote func(text string, limit int) string) string {
	var parts []string
	add := func(part string, applies bool) {
		if applies {
			parts = append(parts, part)
		}
	}
	switch value := d.values[i]; {
	case role == "link":
		link := d.link(i)
		add("to "+quote(link, maxLink), link != "")
	case role == "select":
		parts = d.options(i, quote)
	case role == "password":
		add("filled", value != "")
	case role == "checkbox" || role == "radio" || role == "switch":
		add("checked", d.checked[i] || d.attribute(i, "aria-checked") == "true")
	case d.isField(i, role):
		if d.tags[i] != "input" && d.tags[i] != "textarea" {
			value = d.words(i, false)
		}
		add("value="+quote(value, maxValue), value != "")
	}
	if now := d.attribute(i, "aria-valuenow"); now != "" && !d.isField(i, role) {
		add("value="+quote(cmp.Or(d.attribute(i, "aria-valuetext"), now), maxName), true)
	}
	add("multiple", role == "select" && d.has(i, "multiple"))
	add("required", d.has(i, "required"))
	add("disabled", d.isDisabled(i))
	for _, condition := range []string{"expanded", "selected", "pressed", "invalid"} {
		add(condition, d.attribute(i, "aria-"+condition) == "true")
	}
	return strings.Join(parts, " ")
}

// link is the address as written, unless it leads nowhere.
func (d *document) link(i int) string {
	href := strings.TrimSpace(d.attribute(i, "href"))
	if parsed, err := url.Parse(href); href == "#" || err == nil && parsed.Scheme == "javascript" {
		return ""
	}
	return href
}

func (d *document) optionLabel(i int) string {
	return cmp.Or(d.attribute(i, "label"), d.words(i, true))
}

func (d *document) options(list int, quote func(string, int) string) []string {
	var chosen, all []string
	count := 0
	for i := list + 1; i < d.end[list]; i++ {
		if d.tags[i] != "option" {
			continue
		}
		label := d.optionLabel(i)
		if d.checked[i] {
			chosen = append(chosen, quote(label, maxName))
		}
		count++
		if count <= maxOptions {
			all = append(all, quote(label, maxName))
		}
	}
	if count > maxOptions {
		all = append(all, fmt.Sprintf("and %d more", count-maxOptions))
	}
	return []string{"value=" + cmp.Or(strings.Join(chosen, ","), strconv.Quote("")), "options=" + strings.Join(all, ",")}
}

// clip shortens text to about limit bytes. Hide secrets first, or half of one would stay.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
