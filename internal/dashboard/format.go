package dashboard

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/finance/notices"
	"github.com/toolbooth/toolbooth/internal/text/excerpt"
)

var formatFuncs = template.FuncMap{
	"static": staticURL, "about": notices.About,
	"money": money, "figure": figure, "count": count, "when": when, "day": day,
	"price": price, "limit": limitOf, "pretty": pretty, "shorten": shorten, "tone": tone, "texts": asTexts,
	"places": places, "padded": padded, "plural": plural, "segment": url.PathEscape, "monthName": monthName, "words": inWords,
	"visible": visible, "gist": gistOf,
	"spaced": func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
	"icon": func(name string) template.HTML {
		return template.HTML(`<svg class="icon" aria-hidden="true"><use href="` + staticURL("icons.svg") + "#" + name + `"/></svg>`)
	},
}

func grouped(digits string) string {
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

func count(number any) string { return grouped(fmt.Sprint(number)) }

func plural(number any, noun string) string {
	if count(number) == "1" {
		return "1 " + noun
	}
	return count(number) + " " + noun + "s"
}

// money keeps every digit.
func money(amount usd.Amount) string {
	sign, size, _ := strings.Cut(amount.Dollars(), "$")
	whole, fraction, _ := strings.Cut(size, ".")
	return sign + "$" + grouped(whole) + "." + fraction
}

// places raises a column's number of decimal places to what money gives any of the amounts.
func places(most int, amounts ...usd.Amount) int {
	for _, amount := range amounts {
		_, fraction, _ := strings.Cut(money(amount), ".")
		most = max(most, len(fraction))
	}
	return most
}

// padded adds zeros, so that a column's decimal points line up.
func padded(wanted int, amount usd.Amount) string {
	return money(amount) + strings.Repeat("0", places(wanted, amount)-places(0, amount))
}

// figure is money with the digits below a cent set lighter.
func figure(amount usd.Amount) template.HTML {
	text := money(amount)
	cents := strings.IndexByte(text, '.') + 3
	return template.HTML(text[:cents] + `<span>` + text[cents:] + `</span>`)
}

// share is the part in thousandths of the whole, at most all of it.
func share(part, whole usd.Amount) int {
	if whole.Sign() <= 0 || part.Sign() <= 0 {
		return 0
	}
	return min(part.Times(1000).Fits(whole), 1000)
}

func when(moment time.Time) template.HTML {
	moment = moment.UTC()
	return template.HTML(`<time datetime="` + moment.Format(time.RFC3339) + `" title="` +
		moment.Format("2 January 2006, 15:04:05 UTC") + `">` +
		moment.Format("2 Jan 2006, 15:04") + `</time>`)
}

func day(moment time.Time) string { return moment.UTC().Format("2 Jan 2006") }

func price(p billing.Price) string {
	var parts []string
	if !p.PerCall.IsZero() {
		parts = append(parts, money(p.PerCall)+" a call")
	}
	if !p.PerResult.IsZero() {
		parts = append(parts, money(p.PerResult)+" a result")
	}
	if parts == nil {
		return "Free"
	}
	return strings.Join(parts, " + ")
}

// pretty indents JSON without decoding it, so that big numbers and the order of keys survive.
func pretty(raw []byte) string {
	var indented bytes.Buffer
	if json.Indent(&indented, raw, "", "  ") != nil {
		return string(raw)
	}
	return indented.String()
}

func shorten(most int, text string) string {
	return excerpt.Shorten(text, most)
}

// inWords turns a name such as SPEND_LIMIT_EXCEEDED or sign_on.map_group into words.
func inWords(name any) string {
	words := strings.NewReplacer("_usd", "", "_", " ", ".", ": ").Replace(strings.ToLower(fmt.Sprint(name)))
	_, size := utf8.DecodeRuneInString(words)
	return strings.ToUpper(words[:size]) + words[size:]
}

// tone is the colour of a status.
func tone(status any) string {
	switch fmt.Sprint(status) {
	case "succeeded", "approved", "paid", "delivered", "sent", "active", "ok", "credit":
		return "good"
	case "failed", "declined", "revoked", "disabled", "overdue", "server_removed":
		return "bad"
	case "waiting", "warning", "pending", "changed", "new":
		return "warn"
	case "running", "queued", "open", "processing":
		return "info"
	}
	return ""
}
