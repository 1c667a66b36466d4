package browser_test

import (
	"image/jpeg"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/app/practice"
	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// The log is at its fullest, for the scenarios that search it for secrets.
func TestWithAModel(t *testing.T) {
	model := startModel(t)
	node := e2e.Start(t, settings(t, append(model.settings(), "TOOLBOOTH_LOG_LEVEL=debug")...))
	play(t, node, model, slices.Concat(routineScenarios, agentScenarios, approvalScenarios, signInScenarios)...)
}

var agentScenarios = []func(*scene){
	aFormTakesFiveStepsAndThreeCents, eachModeHasItsModelAndPrice, dataThatDoesNotFitIsRepairedForFree, aModelThatNeverFitsIsNotPaid,
	aProvidersFailureIsFree, aRefusedProviderKeyIsNotRepeated, goingInCirclesEndsTheRun, maxStepsCapsTheCharge, aModelThatGivesUpIsPaid,
	aSlowRunIsFollowedWithStatus, cancellingPaysForTheStepsTaken, theAgentAsksAQuestion,
	aRepeatedCommandRunsOnce, theDefaultModeIsOneTheKeyMayUse,
	thePracticeTasksAreMeasured, theDoctorTriesEachModel,
}

func aFormTakesFiveStepsAndThreeCents(s *scene) {
	goal := s.model.goal(shopper)
	r := s.start(goal, s.site.URL, codeSchema, `"approve":"none"`).ended("succeeded", 5, "0.03")
	facts := s.site.Facts()
	r.Want(200, "hold_usd", "0.15", "tool", "browser-fast", "data", `{"code":"`+facts.Code+`"}`, "answer", "The code is "+facts.Code+".")
	if !slices.Equal(facts.Orders, []practice.Order{{Name: "Ada Byron", Tea: "Oolong", Boxes: "3"}}) || len(s.model.asked(goal)) != 5 {
		s.Errorf("the site got %+v after %d calls of the model", facts.Orders, len(s.model.asked(goal)))
	}

	first := s.key.Get(r.path+"/steps?limit=3").
		Want(200, "data.#", "3", "data.0.actions.0.action", `click "Shop"`, "data.0.url", s.site.URL+"/order")
	rest := s.key.Get(r.path+"/steps?cursor="+first.Text("next_cursor")).
		Want(200, "data.#.number", "[4,5]", "data.0.actions.0.action", `click "Place order"`)
	for _, step := range append(first.Get("data").Array(), rest.Get("data").Array()...) {
		_, picture := open(s, step.Get("screenshot_url").Str, "")
		if size, err := jpeg.DecodeConfig(strings.NewReader(picture)); err != nil || size.Width != 1280 {
			s.Errorf("the screenshot of step %s is %+v: %v", step.Get("number"), size, err)
		}
	}
	s.key.Get("/v1/tools/runs/"+r.Text("id")).Want(200, "results", "5", "items.4.data.code", facts.Code)
}

func eachModeHasItsModelAndPrice(s *scene) {
	for _, want := range []struct {
		choice, provider, model, charge string
		screenshot                      bool
	}{
		{`"mode":"fast"`, "openai", "gpt-6-luna", "0.006", false},
		{`"mode":"smart"`, "anthropic", "claude-sonnet-5-5", "0.02", true},
		{`"model":"qwen3:8b"`, "openai", "qwen3:8b", "0.0025", true},
		{`"model":"anthropic/claude-haiku-5-5"`, "anthropic", "claude-haiku-5-5", "0.004", false},
	} {
		goal := s.model.goal(func(asked turn) reply { return take(done(asked.page().find(`# (.+)`), "")) })
		s.start(goal, s.site.URL, want.choice).Want(200, "answer", "Harbour Tea", "charge_usd", want.charge)
		if got := s.model.asked(goal)[0]; got.Provider != want.provider ||
			got.Model != want.model || len(got.Screenshot) > 0 != want.screenshot {
			s.Errorf("%s asked %s/%s with a screenshot of %d bytes", want.choice, got.Provider, got.Model, len(got.Screenshot))
		}
	}
	s.key.Post("/v1/browser/runs", "%s", task("Look.", s.site.URL, `"model":"gpt-unpriced"`)).
		WantError(400, "VALIDATION_FAILED", "gpt-unpriced", "openai/qwen3:8b")
	s.key.WantSpent("0.0325")
}

func dataThatDoesNotFitIsRepairedForFree(s *scene) {
	goal := s.model.goal(func(asked turn) reply {
		switch prompt := page(asked.Prompt); {
		case prompt.has("does not fit the output schema"):
			return reply{
				text: "<think>A {string}, then.</think>\n```json\n" +
					take(done("Found.", `{"code":"7","id":9007199254740993}`)).text + "\n```",
			}
		case prompt.has("not the JSON object"):
			return take(done("Found.", `{"code":7}`))
		}
		return reply{text: "Certainly! I will look for it."}
	})
	s.start(goal, s.site.URL, codeSchema).ended("succeeded", 1, "0.006").Want(200, "data", `{"code":"7","id":9007199254740993}`)
}

func aModelThatNeverFitsIsNotPaid(s *scene) {
	goal := s.model.goal(func(turn) reply { return take(done("Found.", `{"code":7}`)) })
	s.start(goal, s.site.URL, codeSchema).failed(0, "0", "UPSTREAM_FAILED", "3 tries", "code").Want(200, "data", "")
}

func aProvidersFailureIsFree(s *scene) {
	goal := s.model.goal(func(asked turn) reply {
		if asked.page().has("Order tea") {
			return reply{http.StatusServiceUnavailable, "Overloaded"}
		}
		return shopper(asked)
	})
	s.start(goal, s.site.URL, `"mode":"smart"`).failed(1, "0.02", "UPSTREAM_FAILED", "HTTP 503", "not charged")
	if calls := len(s.model.asked(goal)); calls != 4 {
		s.Errorf("the model was called %d times, want once and then three tries", calls)
	}
}

func aRefusedProviderKeyIsNotRepeated(s *scene) {
	goal := s.model.goal(func(turn) reply { return reply{http.StatusUnauthorized, "Incorrect API key provided: " + providerKey} })
	answer := s.key.MCP("/mcp?wait=120").Call("browser_run", "%s", task(goal, s.site.URL)).
		WantError("UPSTREAM_FAILED", "API key", "brun_", "charged $0")
	wantAbsent(s, "the answer or the log", answer.Text+s.node.Output(), providerKey)
	s.key.WantSpent("0")
}

func goingInCirclesEndsTheRun(s *scene) {
	goal := s.model.goal(func(asked turn) reply { return take(asked.page().click("Help")) })
	s.start(goal, s.site.URL+"/help").failed(5, "0.03", "UPSTREAM_FAILED", "going in circles")
	for i, asked := range s.model.asked(goal) {
		if warned := page(asked.Prompt).has("You are going in circles"); warned != (i >= 3) {
			s.Errorf("call %d has a warning: %v", i+1, warned)
		}
	}
}

func maxStepsCapsTheCharge(s *scene) {
	s.start(s.model.goal(shopper), s.site.URL, `"max_steps":2`).failed(2, "0.012", "MAX_COST_EXCEEDED", "all 2 steps").
		Want(200, "hold_usd", "0.012")
}

func aModelThatGivesUpIsPaid(s *scene) {
	goal := s.model.goal(func(turn) reply { return take(action{Type: "done", Text: "They sell no coffee.", Failed: true}) })
	s.start(goal, s.site.URL, codeSchema).failed(1, "0.006", "UPSTREAM_FAILED", "They sell no coffee.")
}

// stalls is a goal whose model goes to the shop, and there thinks until it is released or the test ends.
func (s *scene) stalls() (goal string, release func()) {
	released := make(chan struct{})
	return s.model.goal(func(asked turn) reply {
		if !asked.page().has("Order tea") {
			return shopper(asked)
		}
		select {
		case <-released:
		case <-s.Context().Done():
		}
		return take(done("At last.", ""))
	}), func() { close(released) }
}

// startStalled returns a run that has taken one step and waits for its model.
func (s *scene) startStalled() (_ *run, release func()) {
	goal, release := s.stalls()
	started := s.key.Post("/v1/browser/runs?wait=0", "%s", task(goal, s.site.URL)).Want(202, "status", "running", "charge_usd", "null")
	testenv.Eventually(s, "the model is asked for step 2", func() bool { return len(s.model.asked(goal)) == 2 })
	return s.follow(started), release
}

func aSlowRunIsFollowedWithStatus(s *scene) {
	r, release := s.startStalled()
	s.key.Get(r.path+"?wait=1").Want(202, "status", "running", "steps", "1", "page.url", s.site.URL+"/order")
	s.key.Get("/v1/balance").Want(200, "held_usd", "0.15")
	r.key.Post(r.path+"/act", `{"actions":[{"type":"back"}]}`).WantError(409, "CONFLICT", "A model drives")
	agent := s.key.MCP("/mcp?wait=120")
	release()
	agent.Call("browser_status", `{"run_id":%q}`, r.Text("id")).Want(`"status":"succeeded"`, "At last.")
	s.key.WantSpent("0.012")
}

func cancellingPaysForTheStepsTaken(s *scene) {
	r, _ := s.startStalled()
	r.cancel().ended("cancelled", 1, "0.006")
}

func theAgentAsksAQuestion(s *scene) {
	goal := s.model.goal(func(asked turn) reply {
		if tea := page(asked.Prompt).find(`Answer to your question of step 1: (\w+)`); tea != "" {
			return take(done(tea, ""))
		}
		return take(action{Type: "ask", Text: "Which <b>tea</b>?"})
	})
	r := s.start(goal, s.site.URL).waits("question", "Which <b>tea</b>?")
	_, view := open(s, r.Text("live_url"), "")
	e2e.WantPhrases(s, view, "Which &lt;b&gt;tea&lt;/b&gt;?")
	agent := s.key.MCP("/mcp?wait=120")
	agent.Call("browser_reply", `{"run_id":%q,"approve":true}`, r.Text("id")).WantError("CONFLICT", "browser_reply with answer")
	agent.Call("browser_reply", `{"run_id":%q,"answer":"Sencha","done":true}`, r.Text("id")).WantError("VALIDATION_FAILED", "exactly one")
	agent.Call("browser_reply", `{"run_id":%q,"answer":"Sencha"}`, r.Text("id")).Want(`"status":"succeeded"`, `"answer":"Sencha"`)
	s.key.WantSpent("0.012")
}

func aRepeatedCommandRunsOnce(s *scene) {
	goal := s.model.goal(func(turn) reply { return take(done("Seen.", "")) })
	first := s.start(goal, s.site.URL, `"command_id":"once"`).Want(200, "command_id", "once")
	s.key.MCP("/mcp").Call("browser_run", "%s", task(goal, s.site.URL, `"command_id":"once"`)).Want(first.Text("id"), "Seen.")
	s.key.Post("/v1/browser/runs", "%s", task(goal, s.site.OtherURL, `"command_id":"once"`)).WantError(409, "CONFLICT")
	s.key.WantSpent("0.006")
}

func theDefaultModeIsOneTheKeyMayUse(s *scene) {
	s.key = s.key.Sibling(`{"name":"by hand","tools":["browser-manual"]}`)
	s.key.Post("/v1/browser/runs", "%s", task("Look.", s.site.URL, `"mode":"fast"`)).WantError(403, "FORBIDDEN", "browser-fast")
	s.start("Look.", s.site.URL).waits("act").act(done("Seen.", "")).ended("succeeded", 0, "0")
}

func thePracticeTasksAreMeasured(s *scene) {
	s.key = s.key.Sibling(`{"name":"measure","scopes":["tools","secrets"]}`)
	output, err := s.node.CLI(s.key.Key, "browser", "measure", "--ports=0,0", "--json")
	if err != nil {
		s.Fatal(err)
	}
	scores := e2e.Reply{Body: output}
	if got := scores.Text("tasks.#(passed==1)#.task"); got != `["form","login","look-alike","frame","tab","files","refusal"]` {
		s.Errorf("only %s passed: %s", got, output)
	}
	s.key.WantSpent(scores.Text("charge_usd"))
	s.key.Get("/v1/secrets").Want(200, "data.#", "0")
}

func theDoctorTriesEachModel(s *scene) {
	s.model.follow("Say that the page is empty.", func(asked turn) reply {
		switch asked.Model {
		case "gpt-6-luna":
			return reply{http.StatusNotFound, "The model does not exist."}
		case "qwen3:8b":
			return reply{text: "It is empty."}
		}
		return take(done("It is empty.", ""))
	})
	diagnosis := s.node.Operator(s).Post("/v1/doctor", "").Want(200, "ok", "false", `checks.#(name=="Chromium").status`, "ok")
	for tool, finding := range map[string]string{
		"fast": "does not exist", "smart": "It answers.", "model-qwen3-8b": "not the JSON object",
	} {
		e2e.WantPhrases(s, diagnosis.Text(`checks.#(tool=="browser-`+tool+`").message`), finding)
	}
}
