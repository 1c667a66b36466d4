package httpsource

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolbooth/toolbooth/catalog/internal/toolfile"
	"github.com/toolbooth/toolbooth/internal/api/version"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

const (
	// A shorter value would be found in replies by chance.
	minSecretLength = 8
	// contactSetting goes into the User-Agent, so that a service can reach the operator.
	contactSetting = "TOOLBOOTH_CONTACT"
)

var (
	// settingPattern matches ${NAME} and ${NAME:-default}, whose default may hold a {field}.
	settingPattern  = regexp.MustCompile(`\$\{(\w*)(:-(?:[^{}]|\{[^{}]*\})*)?\}`)
	misspeltSetting = regexp.MustCompile(`[$%{][{(]*\s*TOOLBOOTH_[\w-]*`)
	// ownSecrets would hand over the whole server, so no tool file may send them anywhere.
	ownSecrets = []string{
		"TOOLBOOTH_OPERATOR_KEY", "TOOLBOOTH_SECRET_KEY", "TOOLBOOTH_NEW_SECRET_KEY",
		"TOOLBOOTH_DATABASE_URL", "TOOLBOOTH_DIRECT_DATABASE_URL", "TOOLBOOTH_REDIS_URL", "TOOLBOOTH_BLOB_URL",
	}
)

// settings fills in the TOOLBOOTH_* variables that one file names.
type settings struct {
	getenv  func(string) string
	missing []string
	secrets [][]byte
}

// expand reports whether every variable had a value or a default that is not empty.
func (s *settings) expand(text string, escape func(string) string) (expanded string, complete bool, err error) {
	if misspelt := misspeltSetting.FindString(settingPattern.ReplaceAllString(text, "")); misspelt != "" {
		return "", false, fmt.Errorf("%q would be sent as it stands; write a variable as ${TOOLBOOTH_NAME}", misspelt)
	}
	complete = true
	expanded = settingPattern.ReplaceAllStringFunc(text, func(reference string) string {
		parts := settingPattern.FindStringSubmatch(reference)
		name := parts[1]
		if !strings.HasPrefix(name, "TOOLBOOTH_") || slices.Contains(ownSecrets, name) {
			err = fmt.Errorf("a tool file cannot read %s; use a variable of its own that starts with TOOLBOOTH_", reference)
			return ""
		}
		if value := strings.TrimSpace(s.getenv(name)); value != "" {
			return escape(s.note(name, value))
		}
		fallback, optional := strings.CutPrefix(parts[2], ":-")
		if !optional && !slices.Contains(s.missing, name) {
			s.missing = append(s.missing, name)
		}
		complete = complete && fallback != ""
		return fallback
	})
	return expanded, complete, err
}

// note takes every value for a secret, except an address or the contact.
func (s *settings) note(name, value string) string {
	if strings.HasSuffix(name, "_URL") {
		return strings.TrimRight(value, "/")
	}
	if len(value) >= minSecretLength && name != contactSetting {
		quoted := rawjson.Quote(value)
		for _, form := range []string{value, url.QueryEscape(value), string(quoted[1 : len(quoted)-1]),
			strings.ReplaceAll(value, "/", `\/`)} {
			s.secrets = append(s.secrets, []byte(form))
		}
	}
	return value
}

// redact is for replies: services quote a refused key, and put a good one in their links.
func (s *settings) redact(reply []byte) []byte {
	for _, secret := range s.secrets {
		if bytes.Contains(reply, secret) {
			reply = bytes.ReplaceAll(reply, secret, []byte("[redacted]"))
		}
	}
	return reply
}

func verbatim(text string) string { return text }

func (s *Source) readHeaders(file *toolfile.File) error {
	agent := version.UserAgent()
	if contact := strings.TrimSpace(s.env.Getenv(contactSetting)); contact != "" {
		agent += " (" + contact + ")"
	}
	s.headers = http.Header{"User-Agent": {agent}}
	if s.spec.Format == "" || s.spec.Format == "json" || s.spec.Format == anyFormat {
		s.headers.Set("Accept", "application/json, */*;q=0.5")
	}
	for _, header := range s.spec.Headers {
		value, complete, err := s.settings.expand(rawjson.Text(header.Value), verbatim)
		switch {
		case err != nil:
			return file.Errorf("/http/headers/"+header.Key, "%v", err)
		case !httpguts.ValidHeaderFieldName(header.Key) || !httpguts.ValidHeaderFieldValue(value):
			return file.Errorf("/http/headers/"+header.Key, "a header's name is one word and its value one line")
		case complete:
			s.headers.Set(header.Key, value)
		}
	}
	return nil
}
