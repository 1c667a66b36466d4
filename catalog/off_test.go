package catalog

import (
	"strings"
	"testing"
)

func idsOff(off []OffTool) string {
	var tools []string
	for _, tool := range off {
		tools = append(tools, tool.Tool)
	}
	return strings.Join(tools, " ")
}

func TestAFittingToolThatIsOffIsNamed(t *testing.T) {
	c := open(t, Options{Builtin: true})
	onlyNews := Audience{Allows: func(id string) bool { return id == "hn-search" }}
	for _, example := range []struct {
		audience  Audience
		text, off string
	}{
		{Audience{}, "weather forecast", "weather-forecast"},
		{Audience{}, "cheap hotels in Prague", "booking-hotels"},
		{Audience{}, "earthquakes", ""},
		{Audience{}, "xyzzy", ""},
		{onlyNews, "weather forecast", ""},
	} {
		_, off := c.search(t.Context(), example.audience, example.text, 0)
		for _, named := range []string{idsOff(off), idsOff(c.Suggest(t.Context(), example.audience, example.text, 0).Off)} {
			if !strings.Contains(named, example.off) || example.off == "" && named != "" {
				t.Errorf("%s: %q is said to be off", example.text, named)
			}
		}
	}

	half := c.Suggest(t.Context(), Audience{}, "find hotels in Rome, then convert 500 dollars to euros", 0)
	same(t, "what is left of a plan", planOf(half), "exchange-rates")
	if !strings.HasPrefix(half.Note, "booking-hotels would fit, but is switched off") || !strings.Contains(half.Note, "TOOLBOOTH_APIFY") {
		t.Errorf("the note is %q", half.Note)
	}
}

func TestACompositeToolIsOffWhileOneThatItNeedsIs(t *testing.T) {
	needing := func(id, needed string) string {
		return "id: " + id + "\ndescription: Calls another.\nprice: {}\nscript: return 1\nneeds: [" + needed + "]"
	}
	c := open(t, Options{Dir: folder(t, "a.yaml", needing("a", "b"), "b.yaml", needing("b", "notes"), "notes.yaml", goodFile)})
	same(t, "usable", ids(c.List(Audience{})), "a b notes")

	c.SetOverrides(map[string]Override{"notes": {Enabled: new(false)}})
	same(t, "usable without the last", ids(c.List(Audience{})), "")
	enabled, _ := c.Preview("a", Override{Enabled: new(true)})
	same(t, "if it were enabled", enabled.Off, "It needs b, which is off. It needs notes, which is off. "+find(t, c, "notes").Off)
}
