package httpsource

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/catalog/internal/toolfile"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/rawjson/schema"
)

var (
	fieldPattern  = regexp.MustCompile(`\{[^{}]+\}`)
	originPattern = regexp.MustCompile(`^(?i:https?)://[^/?#]+`)
	hostPattern   = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?(:\d+)?$`)
)

// address is a file's URL in the three parts that escape a {field} differently.
type address struct {
	origin, path, query string
	// styles are for the path's fields that the file lists as parameters.
	styles map[string]parameter
}

func (s *Source) readAddress(file *toolfile.File) error {
	base, query, _ := strings.Cut(strings.TrimSpace(s.spec.URL), "?")
	base, _, err := s.settings.expand(base, verbatim)
	if err != nil {
		return file.Errorf("/http/url", "%v", err)
	}
	baseKnown := len(s.settings.missing) == 0
	var parameters []string
	for parameter := range strings.SplitSeq(query, "&") {
		parameter, complete, err := s.settings.expand(parameter, url.QueryEscape)
		if err != nil {
			return file.Errorf("/http/url", "%v", err)
		}
		if complete {
			parameters = append(parameters, parameter)
		}
	}
	origin := originPattern.FindString(base)
	s.address = address{origin: origin, path: base[len(origin):], query: strings.Join(parameters, "&")}
	if _, err := url.Parse(fieldPattern.ReplaceAllString(base, "1")); baseKnown && (origin == "" || err != nil) {
		return file.Errorf("/http/url", "%q, with its variables filled in, must be an address that starts with https:// or http://",
			s.spec.URL)
	}
	known := schema.FieldNames(file.InputSchema)
	for _, field := range fieldPattern.FindAllString(base+s.address.query, -1) {
		if known != nil && !slices.Contains(known, strings.Trim(field, "{}")) {
			return file.Errorf("/http/url", "%s is not a field of input_schema, which has %s", field, strings.Join(known, ", "))
		}
	}
	return nil
}

// fill puts input into the address in such a way that no value can leave its place.
func (a address) fill(input rawjson.Object) (*url.URL, error) {
	var refusal error
	fill := func(template string, styles map[string]parameter, escape func(string) string, fits func(string) bool) string {
		return fieldPattern.ReplaceAllStringFunc(template, func(field string) string {
			name := strings.Trim(field, "{}")
			value := rawjson.Text(input.Get(name))
			escaped := escape(value)
			if style, styled := styles[name]; styled {
				value = style.text(input.Get(name), verbatim)
				escaped = style.text(input.Get(name), escape)
			}
			if !fits(value) {
				refusal = fault.Invalid("input.%s is part of an address and cannot be %.60q. Give another value.", name, value)
			}
			return escaped
		})
	}
	filled := fill(a.origin, nil, verbatim, hostPattern.MatchString) +
		fill(a.path, a.styles, url.PathEscape, staysInPath) +
		"?" + fill(a.query, nil, url.QueryEscape, func(string) bool { return true })
	if refusal != nil {
		return nil, refusal
	}
	target, err := url.Parse(strings.TrimSuffix(filled, "?"))
	if err != nil {
		return nil, fault.Invalid("The input does not make a valid address. Check the fields that name a host.")
	}
	return target, nil
}

// staysInPath also looks between slashes, since some servers unescape before they route.
func staysInPath(value string) bool {
	segments := strings.FieldsFunc(value, func(r rune) bool { return r == '/' || r == '\\' })
	return value != "" && value != "." && !slices.Contains(segments, "..")
}
