package redact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbooth/toolbooth/internal/rawjson"
)

var (
	// credentialEndings leave out "key" alone, which more often names a record.
	credentialEndings = []string{
		"password", "passwords", "passwd", "pwd", "passphrase", "passcode", "secret", "secrets", "credential", "credentials",
		"token", "jwt", "authorization", "cookie", "cookies", "apikey", "accesskey", "secretkey", "privatekey", "signingkey",
		"encryptionkey", "subscriptionkey", "connectionstring", "cardnumber", "cvv", "cvc",
	}
	credentialNames = []string{"auth", "pass", "pin", "otp", "totp", "bearer"}
	pagingEndings   = []string{"pagetoken", "nexttoken", "continuationtoken", "synctoken"}
)

// isCredentialName reads api_key, X-Api-Key and apiKey alike.
func isCredentialName(name string) bool {
	letters := make([]byte, 0, 64)
	for _, character := range []byte(name) {
		if lower := character | 0x20; 'a' <= lower && lower <= 'z' {
			letters = append(letters, lower)
		}
	}
	plain := string(letters)
	ends := func(ending string) bool { return strings.HasSuffix(plain, ending) }
	return slices.Contains(credentialNames, plain) ||
		slices.ContainsFunc(credentialEndings, ends) && !slices.ContainsFunc(pagingEndings, ends)
}

var (
	authorization = regexp.MustCompile(`(?i)^(bearer|basic) +[\w.~+/=-]{16,}$`)
	dataURL       = regexp.MustCompile(`(?i)^\s*data:([\w.+-]+/[\w.+-]+)?(;[\w=-]+){0,4},`)
	urlPassword   = regexp.MustCompile(`(://[^\s/:@]*:)[^\s/]+@`)
	urlCredential = regexp.MustCompile(
		`(?i)([?&#](?:[\w.-]*(?:token|secret|password|signature|credential|api[_-]?key)|key|sig|auth|pwd|code)=)[^\s&#"'<>]+`)
)

// mayHoldCredential is a quick test of a JSON string, which most fail.
func mayHoldCredential(quoted []byte) bool {
	start := bytes.ToLower(quoted[1:min(len(quoted), len(`"bearer `))])
	return bytes.ContainsAny(quoted, `:\`) || bytes.HasPrefix(start, []byte("bearer ")) || bytes.HasPrefix(start, []byte("basic "))
}

// withoutCredentials hides a header's token, an uploaded file, and the passwords and keys in URLs. It reads at most limit bytes.
func withoutCredentials(text string, limit int) string {
	head := text[:min(len(text), limit)]
	if start := dataURL.FindString(head); start != "" {
		return fmt.Sprintf("%s[%d characters]", start, len(text)-len(start))
	}
	if authorization.MatchString(head) {
		return hiddenValue
	}
	if strings.Contains(head, "://") {
		head = urlPassword.ReplaceAllString(head, "${1}"+hiddenValue+"@")
		head = urlCredential.ReplaceAllString(head, "${1}"+hiddenValue)
	}
	if len(text) > limit {
		head += cutMark
	}
	return head
}

// secretFields are the properties that a JSON Schema marks with writeOnly, format: password, or Apify's isSecret.
func secretFields(schema json.RawMessage) map[string]bool {
	has := func(word string) bool { return bytes.Contains(schema, []byte(word)) }
	if !has(`writeOnly"`) && !has(`password"`) && !has(`isSecret"`) {
		return nil
	}
	// level is an open object or array: its current member, and the property that it describes.
	type level struct{ member, property string }
	open := []level{{}}
	fields := map[string]bool{}
	tokens := jsontext.NewDecoder(bytes.NewBuffer(schema), rawjson.Lenient)
	for {
		token, err := tokens.ReadToken()
		if err != nil {
			return fields
		}
		within, count := tokens.StackIndex(tokens.StackDepth())
		switch kind, current := token.Kind(), &open[len(open)-1]; {
		case kind == '{' || kind == '[':
			property := current.property
			if len(open) > 1 && open[len(open)-2].member == "properties" {
				property = current.member
			}
			open = append(open, level{property: property})
		case kind == '}' || kind == ']':
			open = open[:len(open)-1]
		case within == '{' && count%2 == 1:
			current.member = token.String()
		case kind == 't' && (current.member == "writeOnly" || current.member == "isSecret"),
			current.member == "format" && token.String() == "password":
			fields[current.property] = true
		}
	}
}
