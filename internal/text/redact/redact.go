// Package redact keeps credentials out of what is stored and shown: those that a server repeats, and those in URLs and inputs.
package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/toolbooth/toolbooth/internal/rawjson"
)

const (
	mark = "[secret]"
	// Striking out anything shorter would damage ordinary words.
	minSecretBytes = 6
)

// Redactor strikes out secrets. It never changes, and is safe for concurrent use.
type Redactor struct {
	// forms are the ways in which the secrets may be written, longest first.
	forms [][]byte
}

var schemePrefix = regexp.MustCompile(`(?i)^(bearer|basic|token) +`)

// New finds each secret as it is, escaped for a URL, HTML or JSON, or on its own as base64.
func New(secrets ...string) *Redactor {
	var forms []string
	for _, secret := range secrets {
		if secret := schemePrefix.ReplaceAllString(secret, ""); len(secret) >= minSecretBytes {
			forms = append(forms, formsOf(secret)...)
		}
	}
	r := &Redactor{}
	for _, form := range distinct(forms) {
		r.forms = append(r.forms, []byte(form))
	}
	slices.SortStableFunc(r.forms, func(a, b []byte) int { return len(b) - len(a) })
	return r
}

var percentEscape = regexp.MustCompile(`%[0-9A-F]{2}`)

func formsOf(secret string) []string {
	inQuery := url.QueryEscape(secret)
	forms := distinct([]string{
		secret,
		inQuery,
		strings.ReplaceAll(inQuery, "+", "%20"),
		percentEscape.ReplaceAllStringFunc(inQuery, strings.ToLower),
		url.PathEscape(secret),
		html.EscapeString(secret),
		base64.RawStdEncoding.EncodeToString([]byte(secret)),
		base64.RawURLEncoding.EncodeToString([]byte(secret)),
	})
	for _, form := range slices.Clone(forms) {
		forms = append(forms, inJSON(form)...)
	}
	// A tool's text is often JSON itself, and so is escaped twice.
	for _, form := range inJSON(secret) {
		forms = append(forms, inJSON(form)...)
	}
	return forms
}

// inJSON gives the text as common encoders write it between quotes.
func inJSON(text string) []string {
	quoted := rawjson.Quote(text)
	least := string(quoted[1 : len(quoted)-1])
	ascii := escapeRunes(least, `\u%04x`, func(r rune) bool { return r > '~' })
	return distinct([]string{
		least,
		ascii,                                // Python
		strings.ReplaceAll(ascii, "/", `\/`), // PHP
		escapeRunes(least, `\u%04x`, func(r rune) bool { return strings.ContainsRune("<>&", r) }),              // Go
		escapeRunes(least, `\u%04x`, func(r rune) bool { return strings.ContainsRune("<>&'=", r) }),            // Gson
		escapeRunes(least, `\u%04X`, func(r rune) bool { return r > '~' || strings.ContainsRune("<>&'+", r) }), // .NET
	})
}

func escapeRunes(text, format string, escaped func(rune) bool) string {
	var out strings.Builder
	for _, r := range text {
		if !escaped(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, format, unit)
		}
	}
	return out.String()
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

// Text returns the text without the secrets.
func (r *Redactor) Text(text string) string { return string(strike([]byte(text), r.forms)) }

func strike(text []byte, forms [][]byte) []byte {
	for _, form := range forms {
		if bytes.Contains(text, form) {
			text = bytes.ReplaceAll(text, form, []byte(mark))
		}
	}
	return text
}

// JSON takes the secrets out of valid JSON, and leaves every other byte. Without one, it only searches.
func (r *Redactor) JSON(data json.RawMessage) json.RawMessage {
	var present [][]byte
	for _, form := range r.forms {
		if bytes.Contains(data, form) {
			present = append(present, form)
		}
	}
	if len(present) == 0 {
		return data
	}
	return rawjson.ReplaceScalars(data, func(scalar json.RawMessage) json.RawMessage { return strikeScalar(scalar, present) })
}

func strikeScalar(value json.RawMessage, forms [][]byte) []byte {
	struck := strike(value, forms)
	switch {
	case bytes.Equal(struck, value) || json.Valid(struck) && struck[0] == '"':
		return struck
	case value[0] == '"':
		// A match began inside an escape, as "nectar" does in "\nectar".
		return rawjson.Quote(string(strike([]byte(rawjson.Text(value)), forms)))
	case string(struck) == mark:
		return rawjson.Quote(mark)
	}
	return value // The digits are part of a longer number.
}
