// Package action defines what a model or a calling agent may ask of the browser, and which of that needs approval.
package action

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/toolbooth/toolbooth/browser/internal/chrome"
)

// Limits on one step.
const (
	maxPerStep     = 5
	maxWaitSeconds = 30
	maxText        = 20_000
	maxData        = 1 << 20
	maxKeyPresses  = 500
	maxOptions     = 100
)

// The types of action.
const (
	Navigate    = "navigate"
	Back        = "back"
	Click       = "click"
	DoubleClick = "double_click"
	RightClick  = "right_click"
	Hover       = "hover"
	Drag        = "drag"
	Type        = "type"
	Select      = "select"
	SelectText  = "select_text"
	Press       = "press"
	Scroll      = "scroll"
	SwitchTab   = "switch_tab"
	CloseTab    = "close_tab"
	Upload      = "upload"
	Dialog      = "dialog"
	Wait        = "wait"
	Ask         = "ask"
	EnterCode   = "enter_code"
	HandOver    = "hand_over"
	Done        = "done"
)

// Guide tells whoever drives the browser which fields each type takes.
const Guide = `navigate {url}; back;
click, double_click, right_click and hover {ref, or x and y in the screenshot's pixels, modifiers? such as ["Shift"]};
drag {ref or x and y, to_ref or to_x and to_y, via? as [[x,y],...]};
type {ref, text} replaces a field's content, or {ref, secret} with a secret's name; type {text} presses its keys where the focus is;
select {ref, text} picks an option of a select, or {ref, options} several; select_text {text?, ref?} highlights text;
press {key, ref?, times?} with a key such as Enter, Escape or Shift+ArrowDown;
scroll {screens, ref or x and y?} goes down, or up if negative, or sideways with modifiers ["Shift"];
switch_tab {tab}; close_tab; upload {ref, file};
dialog {accept, text?} answers a confirm or prompt; wait {seconds};
enter_code {ref, text} asks a person for a one-time code and types it; ask {text} asks a person a question;
hand_over {text} lets a person use the browser, as for a CAPTCHA;
done {text, data?, failed?} ends the run with the answer`

// Action is one thing to do. Guide says which fields go with which type.
type Action struct {
	Type    string          `json:"type" enum:"navigate,back,click,double_click,right_click,hover,drag,type,select,select_text,press,scroll,switch_tab,close_tab,upload,dialog,wait,enter_code,ask,hand_over,done"`
	Ref     int             `json:"ref,omitempty"`
	Text    string          `json:"text,omitempty"`
	URL     string          `json:"url,omitempty"`
	Secret  string          `json:"secret,omitempty"`
	Key     string          `json:"key,omitempty"`
	Screens float64         `json:"screens,omitempty"`
	Tab     int             `json:"tab,omitempty"`
	File    string          `json:"file,omitempty"`
	Accept  bool            `json:"accept,omitempty"`
	Seconds float64         `json:"seconds,omitempty"`
	Data    json.RawMessage `json:"data,omitempty" doc:"Fits output_schema."`
	Failed  bool            `json:"failed,omitempty"`

	X         *float64    `json:"x,omitempty"`
	Y         *float64    `json:"y,omitempty"`
	ToRef     int         `json:"to_ref,omitempty"`
	ToX       *float64    `json:"to_x,omitempty"`
	ToY       *float64    `json:"to_y,omitempty"`
	Via       [][]float64 `json:"via,omitempty"`
	Modifiers []string    `json:"modifiers,omitempty"`
	Options   []string    `json:"options,omitempty"`
	Times     int         `json:"times,omitempty"`
}

// CheckAll finds what is wrong with a step's actions before any of them is done.
func CheckAll(actions []Action) error {
	if len(actions) == 0 || len(actions) > maxPerStep {
		return fmt.Errorf("give 1 to %d actions, not %d", maxPerStep, len(actions))
	}
	for i, a := range actions {
		if err := a.check(); err != nil {
			return fmt.Errorf("action %d: %w", i+1, err)
		}
		if a.Type == Done && i < len(actions)-1 {
			return fmt.Errorf("action %d: done must come last", i+1)
		}
	}
	return nil
}

func (a Action) check() error {
	if len(a.Text) > maxText || len(a.URL) > maxText || len(a.Data) > maxData {
		return fmt.Errorf("text and url hold at most %d bytes, and data 1 MiB", maxText)
	}
	needs := func(what string, given bool) error {
		if given {
			return nil
		}
		return fmt.Errorf("%s needs %s", a.Type, what)
	}
	hasRef := a.Ref > 0
	hasText := strings.TrimSpace(a.Text) != ""
	if a.Points() || a.UsesWheel() {
		return a.checkPointer()
	}
	if a.X != nil || a.Y != nil {
		return fmt.Errorf("%.40s takes no x and y; give a ref, or click there first", a.Type)
	}
	switch a.Type {
	case Back, CloseTab, Dialog, Scroll, Done:
		return nil
	case SelectText:
		return needs("ref or text", hasRef || hasText)
	case Navigate:
		return needs("url, a full http or https address", chrome.CheckURL(a.URL) == nil)
	case EnterCode:
		return needs("ref", hasRef)
	case Type:
		if a.Ref == 0 && a.Secret == "" {
			isLine := a.Text != "" && len(a.Text) <= maxKeyPresses && !strings.ContainsFunc(a.Text, unicode.IsControl)
			return needs(fmt.Sprintf("ref, or one line of up to %d bytes of text to type where the focus is", maxKeyPresses), isLine)
		}
		return needs("ref, and text or secret but not both", hasRef && (a.Text == "" || a.Secret == ""))
	case Select:
		fits := len(a.Options) <= maxOptions && len(strings.Join(a.Options, "")) <= maxText
		return needs(fmt.Sprintf("ref, and text or up to %d options", maxOptions), hasRef && fits && hasText != (len(a.Options) > 0))
	case Upload:
		return needs("ref and file", hasRef && a.File != "")
	case SwitchTab:
		return needs("tab", a.Tab > 0)
	case Wait:
		return needs(fmt.Sprintf("seconds, up to %d", maxWaitSeconds), a.Seconds >= 0 && a.Seconds <= maxWaitSeconds)
	case Ask, HandOver:
		return needs("text", hasText)
	case Press:
		if len(a.Modifiers) > 0 {
			return errors.New("press takes its modifiers in key, such as Control+a")
		}
		_, err := chrome.ParseKey(a.Key)
		return cmp.Or(err, needs(fmt.Sprintf("times, up to %d", maxKeyPresses), a.Times >= 0 && a.Times <= maxKeyPresses))
	case "":
		return errors.New("type is missing")
	}
	return fmt.Errorf("%.40q is not a type of action", a.Type)
}

// Changes reports whether the action can change something at a site.
func (a Action) Changes() bool {
	switch a.Type {
	case Navigate, Back, Click, DoubleClick, RightClick, Drag, Type, Select, Press, Upload, EnterCode:
		return true
	}
	return a.Type == Dialog && a.Accept
}

// Describe puts the action into words, for users of package browser. name is what the page calls its element.
// quote shows a text that came from outside.
func (a Action) Describe(name string, quote func(string) string) string {
	return a.DescribeOn(chrome.Element{Label: name}, quote)
}

// DescribeOn is Describe for a target that the browser has looked at.
func (a Action) DescribeOn(target chrome.Element, quote func(string) string) string {
	if a.Points() {
		return a.describePointer(target, quote)
	}
	name := target.Label
	element := "the page"
	if name != "" {
		element = quote(name)
	} else if a.Ref != 0 {
		element = fmt.Sprintf("[%d]", a.Ref)
	}
	switch a.Type {
	case Navigate:
		return "navigate to " + quote(a.URL)
	case Type:
		if a.Secret != "" {
			return "type the secret " + quote(a.Secret) + " into " + element
		}
		return "type " + quote(a.Text) + " into " + element
	case Select:
		return "select " + quote(cmp.Or(strings.Join(a.Options, ", "), a.Text)) + " in " + element
	case SelectText:
		if a.Text == "" {
			return "select the text of " + element
		}
		return "select the text " + quote(a.Text) + " in " + element
	case Press:
		return a.describePress(name, quote)
	case Upload:
		return "upload " + quote(a.File) + " to " + element
	case EnterCode:
		return "enter a one-time code into " + element
	case Dialog:
		if a.Accept {
			return "accept the dialog " + quote(name)
		}
		return "dismiss the dialog " + quote(name)
	case SwitchTab:
		return fmt.Sprintf("switch to tab %d", a.Tab)
	case Ask, HandOver:
		return a.Type + " " + quote(a.Text)
	}
	return a.Type
}

func (a Action) describePress(name string, quote func(string) string) string {
	words := "press " + a.Key
	if a.Times > 1 {
		words += fmt.Sprintf(" %d times", a.Times)
	}
	if name != "" {
		words += " in " + quote(name)
	}
	return words
}
