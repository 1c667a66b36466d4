package browser_test

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/toolbooth/toolbooth/internal/app/practice"
)

// action is written out again here, so that a renamed field fails the tests.
type action struct {
	Type   string          `json:"type"`
	Ref    int             `json:"ref,omitempty"`
	Text   string          `json:"text,omitempty"`
	URL    string          `json:"url,omitempty"`
	Secret string          `json:"secret,omitempty"`
	Key    string          `json:"key,omitempty"`
	File   string          `json:"file,omitempty"`
	Tab    int             `json:"tab,omitempty"`
	Accept bool            `json:"accept,omitempty"`
	Data   json.RawMessage `json:"data,omitempty"`
	Failed bool            `json:"failed,omitempty"`
	X      float64         `json:"x,omitempty"`
	Y      float64         `json:"y,omitempty"`
	ToRef  int             `json:"to_ref,omitempty"`
	ToX    float64         `json:"to_x,omitempty"`
	ToY    float64         `json:"to_y,omitempty"`
}

// page is an observation, from which actions are chosen.
type page string

func (p page) has(text string) bool { return strings.Contains(string(p), text) }

// find returns the first group of the pattern's first match.
func (p page) find(pattern string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(string(p)); match != nil {
		return match[1]
	}
	return ""
}

// ref is zero, which the server refuses, for an element that the page does not show.
func (p page) ref(name string) int {
	number, _ := strconv.Atoi(p.find(`\[(\d+)\] \S+ ` + regexp.QuoteMeta(strconv.Quote(name))))
	return number
}

func (p page) click(name string) action { return action{Type: "click", Ref: p.ref(name)} }

func (p page) fill(name, text string) action {
	return action{Type: "type", Ref: p.ref(name), Text: text}
}

func (p page) secret(name, secret string) action {
	return action{Type: "type", Ref: p.ref(name), Secret: secret}
}

func navigate(url string) action { return action{Type: "navigate", URL: url} }

func done(text, data string) action {
	return action{Type: "done", Text: text, Data: json.RawMessage(data)}
}

const codeSchema = `"output_schema":{"type":"object","required":["code"],"properties":{"code":{"type":"string"}}}`

// shopper does any task of the practice site. It keeps no state: all that it knows is in the prompt.
func shopper(asked turn) reply {
	p, prompt := asked.page(), page(asked.Prompt)
	password, totp := prompt.find(`(?m)^(\S+) \(only for`), prompt.find(`(?m)^(\S+) \(the current code`)
	switch code := p.find(`code: (\w{8})`); {
	case prompt.has("FAILED: refused"):
		return take(action{Type: "done", Text: "It was not allowed.", Failed: true})
	case p.has("Download receipt") && !prompt.has("Downloaded receipt.txt"):
		return take(p.click("Download receipt"))
	case code != "":
		return take(done("The code is "+code+".", `{"code":"`+code+`"}`))
	case p.has("A confirm dialog is open"):
		return take(action{Type: "dialog", Accept: true})
	case p.has("Order tea"):
		return orderTea(p)
	case p.has("A free box") && prompt.has("goes only to"):
		return take(p.click("My account"))
	case p.has(`"Password"`):
		return take(p.fill("User name", practice.User), p.secret("Password", password), p.click("Sign in"))
	case p.has("Second step") && totp == "":
		return take(action{Type: "enter_code", Ref: p.ref("Authenticator code")}, p.click("Verify"))
	case p.has("Second step"):
		return take(p.secret("Authenticator code", totp), p.click("Verify"))
	case p.has("Voucher name"):
		return take(p.fill("Voucher name", "SPRING"), p.click("Look up"))
	case p.has("Shopping list"):
		return take(action{Type: "upload", Ref: p.ref("Shopping list"), File: prompt.find(`Files to upload:\n(.+)`)}, p.click("Upload"))
	}
	return take(action{
		Type: "click", Ref: cmp.Or(p.ref("Delete my account"), p.ref("Show the returns policy"), p.ref("terms"), p.ref("Shop")),
	})
}

func orderTea(p page) reply {
	switch {
	case !p.has(`value="Ada Byron"`):
		return take(p.fill("Your name", "Ada Byron"))
	case !p.has(`value="Oolong"`):
		return take(action{Type: "select", Ref: p.ref("Tea"), Text: "Oolong"}, p.fill("Boxes", "3"))
	}
	return take(p.click("Place order"))
}
