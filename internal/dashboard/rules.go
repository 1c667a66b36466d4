package dashboard

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/rules"
)

var actionChoices = options(
	"deny", "Deny the call", "ask", "Ask a person first", "redact", "Redact its results", "check", "Ask an outside guard",
)

func rulePages() []page {
	return []page{
		{path: "/app/rules", template: "rules", show: showRules},
		{path: "/app/rules/new", template: "rule", show: showRule, actions: actions{"rules.create": {instead: submitRule}}},
		{path: "/app/rules/{id}", template: "rule", show: showRule, actions: actions{
			"rules.update": {instead: submitRule},
			"rules.delete": {notice: "The rule is removed.", next: "/app/rules"},
		}},
	}
}

type shownRule struct{ rules.Rule }

// Binds is the id of its team, member or key, if it has one.
func (r shownRule) Binds() string { return r.TeamID + r.MemberID + r.KeyID }

// PatternLines has one on each line, since an expression may hold a comma.
func (r shownRule) PatternLines() string { return strings.Join(r.Patterns, "\n") }

func showRules(v *Visit) error {
	return v.Render("Rules", struct {
		listing[shownRule]
		Bindable names
	}{getPage[shownRule](v, "rules.list"), namesOf(v.bindable())})
}

func (v *Visit) bindable() (all []choice) {
	add := func(kind string, choices []choice) {
		for _, each := range choices {
			all = append(all, choice{each.Value, kind + " " + each.Label})
		}
	}
	add("Team", v.teams())
	add("Member", v.members())
	add("Key", v.keys())
	return all
}

func showRule(v *Visit) error { return v.renderRule(nil) }

func (v *Visit) renderRule(trial *rules.Trial) error {
	data := struct {
		Rule           shownRule
		Trial          *rules.Trial
		Actions, Binds []choice
	}{Rule: shownRule{rules.Preset(v.query("preset"))}, Trial: trial, Actions: actionChoices, Binds: v.bindable()}
	get[ops.List[rules.Rule]](v, "rules.list", "limit", "1") // Whoever may not read rules gets no form.
	if v.id() == "" {
		data.Rule.TeamID = v.query("team_id")
		return v.Render("New rule", data)
	}
	data.Rule = get[shownRule](v, "rules.get", "id", v.id())
	return v.Render(data.Rule.Name, data)
}

// submitRule saves the form, or only tries it.
func submitRule(v *Visit) error {
	arguments := v.ruleArguments()
	if v.postValue("_try") != "" {
		// A trial asks no guard, so it does not need the hidden parts of its address.
		arguments.Set("url", rawjson.Quote(strings.ReplaceAll(rawjson.Text(arguments.Get("url")), "***", "hidden")))
		trial, err := ops.Do[rules.Trial](v.ctx(), v.Table, v.call(), "rules.try",
			append(arguments, v.arguments(v.Table.Operation("rules.try"), nil)...))
		if err != nil {
			return err
		}
		return v.renderRule(&trial)
	}
	op := v.Table.Operation(v.postValue(actionField))
	if v.id() != "" {
		arguments = slices.DeleteFunc(arguments, func(argument rawjson.Member) bool { return !v.changesRule(argument.Key) })
	}
	answer, err := v.submitArguments(op, append(arguments, v.arguments(op, values("id", v.id()))...))
	if err != nil {
		return err
	}
	return v.finish(action{notice: "The rule is saved.", warning: "note", next: "/app/rules/{id}"}, answer)
}

// changesRule reports whether the person has changed what decides the argument.
func (v *Visit) changesRule(argument string) bool {
	form := v.Request.PostForm
	if !form.Has(wasPrefix + "action") {
		return true
	}
	switch argument {
	case "team_id", "member_id", "key_id":
		return changed(form, "binds")
	case "patterns", "url":
		return changed(form, argument) || changed(form, "action")
	}
	return changed(form, argument)
}

func (v *Visit) ruleArguments() (arguments rawjson.Object) {
	list := func(text, separator string) json.RawMessage {
		return rawjson.List(ops.Map(slices.Collect(strings.SplitSeq(text, separator)), rawjson.Quote))
	}
	only := func(applies bool, value string) string {
		if applies {
			return value
		}
		return ""
	}
	for _, name := range []string{"name", "when", "action", "message"} {
		arguments.Set(name, rawjson.Quote(v.postValue(name)))
	}
	chosen, binds := rules.Action(v.postValue("action")), v.postValue("binds")
	arguments.Set("tools", list(v.postValue("tools"), ","))
	arguments.Set("patterns", list(only(chosen == rules.Redact, v.postValue("patterns")), "\n"))
	arguments.Set("url", rawjson.Quote(only(chosen == rules.Check, v.postValue("url"))))
	for _, each := range [][2]string{{"team_id", ids.Team}, {"member_id", ids.Member}, {"key_id", ids.Key}} {
		arguments.Set(each[0], rawjson.Quote(only(strings.HasPrefix(binds, each[1]+"_"), binds)))
	}
	return arguments
}
