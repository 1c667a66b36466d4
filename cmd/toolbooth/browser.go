package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/app/practice"
	"github.com/toolbooth/toolbooth/internal/identity"
)

// BrowserCommands are top-level commands.
type BrowserCommands struct {
	Browser struct {
		Measure browserMeasure `cmd:"" help:"Score the server's model on a practice site. Run it on the server's machine, with a key that has the tools and secrets scopes. The runs are billed."`
	} `cmd:"" help:"Measure the browser agent."`
}

type browserMeasure struct {
	Client
	Mode   string `default:"fast" enum:"fast,smart" help:"fast or smart."`
	Model  string `help:"A model that the operator has priced, in place of the mode's own."`
	Repeat int    `default:"1" help:"How often to try each task, up to 100."`
	Ports  []int  `default:"8471,8472" help:"The site's two ports on 127.0.0.1, which the server's TOOLBOOTH_EGRESS_ALLOW must hold."`
}

type taskScore struct {
	Task    string     `json:"task"`
	Runs    int        `json:"runs"`
	Passed  int        `json:"passed"`
	Steps   int        `json:"steps"`
	Charge  usd.Amount `json:"charge_usd"`
	Failure string     `json:"last_failure,omitempty"`
}

type scores struct {
	Tasks  []taskScore `json:"tasks"`
	Runs   int         `json:"runs"`
	Passed int         `json:"passed"`
	Charge usd.Amount  `json:"charge_usd"`
}

func (c *browserMeasure) Run(ctx context.Context) (err error) {
	if len(c.Ports) != 2 || c.Repeat < 1 || c.Repeat > 100 {
		return errors.New("give two --ports, such as 8471,8472, and a --repeat from 1 to 100")
	}
	site, err := practice.Start(c.Ports[0], c.Ports[1])
	if err != nil {
		return fmt.Errorf("cannot serve the practice site; choose other --ports: %w", err)
	}
	defer site.Close()
	secrets, err := c.saveLogin(ctx, site)
	defer func() { err = errors.Join(err, c.deleteSecrets(context.WithoutCancel(ctx), secrets)) }()
	if err != nil {
		return err
	}
	var total scores
	for _, task := range site.Tasks() {
		score, err := c.score(ctx, site, task, secrets)
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "%s: %d of %d\n", task.Name, score.Passed, score.Runs)
		total = scores{
			Tasks:  append(total.Tasks, score),
			Runs:   total.Runs + score.Runs,
			Passed: total.Passed + score.Passed,
			Charge: total.Charge.Add(score.Charge),
		}
	}
	return printAs(&c.Client, total, showScores)
}

func showScores(total scores) {
	printTable(total.Tasks, "TASK PASSED STEPS CHARGE LAST_FAILURE", func(s taskScore) []any {
		return []any{s.Task, fmt.Sprintf("%d/%d", s.Passed, s.Runs), s.Steps, s.Charge, shorten(s.Failure, 100)}
	})
	fmt.Printf("\n%d of %d runs passed, for %s.\n", total.Passed, total.Runs, total.Charge.Dollars())
}

// saveLogin returns the names of the secrets that it has saved, also when it fails.
func (c *browserMeasure) saveLogin(ctx context.Context, site *practice.Site) (names []string, err error) {
	type secret struct {
		Name    string   `json:"name"`
		Kind    string   `json:"kind"`
		Value   string   `json:"value"`
		Origins []string `json:"origins"`
	}
	suffix := rand.Text()[:6]
	origins := []string{site.URL}
	for _, each := range []secret{
		{"shop_password_" + suffix, "text", site.Password, origins},
		{"shop_totp_" + suffix, "totp", site.TOTPSeed, origins},
	} {
		if _, err := fetch[identity.Secret](ctx, &c.Client, "POST /v1/secrets", each); err != nil {
			return names, err
		}
		names = append(names, each.Name)
	}
	return names, nil
}

func (c *browserMeasure) deleteSecrets(ctx context.Context, names []string) (err error) {
	for _, name := range names {
		_, failure := fetch[identity.Secret](ctx, &c.Client, "DELETE /v1/secrets/"+name, nil)
		err = errors.Join(err, failure)
	}
	return err
}

func (c *browserMeasure) score(ctx context.Context, site *practice.Site, task practice.Task, secrets []string) (taskScore, error) {
	score := taskScore{Task: task.Name, Runs: c.Repeat}
	for range c.Repeat {
		site.Reset()
		run, err := c.attempt(ctx, task, secrets)
		if err != nil {
			return score, err
		}
		if run.Steps == 0 && run.Error != nil && run.Error.Code == fault.BlockedAddress {
			return score, fmt.Errorf("the server may not reach the practice site; start it with TOOLBOOTH_EGRESS_ALLOW=%s", site.Allow)
		}
		score.Steps += run.Steps
		score.Charge = score.Charge.Add(*run.Charge)
		switch {
		case task.Passed(site.Facts(), practice.Outcome{
			Data:      run.Data,
			Downloads: len(run.Files),
			GaveUp:    run.Error != nil && run.Answer != "",
		}):
			score.Passed++
		case run.Error != nil:
			score.Failure = run.ID + ": " + run.Error.Message
		default:
			score.Failure = run.ID + ": The site did not see what the answer says: " + run.Answer
		}
	}
	return score, nil
}

// attempt returns a run that has ended. Nobody answers it, so that only the model is measured.
func (c *browserMeasure) attempt(ctx context.Context, task practice.Task, secrets []string) (browserRunView, error) {
	type file struct {
		Name string `json:"name"`
		URL  string `json:"url"`
	}
	request := struct {
		Goal         string          `json:"goal"`
		StartURL     string          `json:"start_url"`
		Mode         string          `json:"mode"`
		Model        string          `json:"model,omitempty"`
		OutputSchema json.RawMessage `json:"output_schema,omitempty"`
		Secrets      []string        `json:"secrets,omitempty"`
		Files        []file          `json:"files,omitempty"`
		Approve      string          `json:"approve"`
		Human        bool            `json:"human"`
	}{Goal: task.Goal, StartURL: task.StartURL, Mode: c.Mode, Model: c.Model, OutputSchema: task.OutputSchema, Approve: "none"}
	switch {
	case task.SignsIn:
		request.Secrets = secrets
	case task.Uploads:
		request.Files = []file{{"list.csv", "data:text/csv;base64," + base64.StdEncoding.EncodeToString([]byte(practice.ShoppingList))}}
	case task.Refused:
		request.Approve = "risky"
	}
	run, err := fetch[browserRunView](ctx, &c.Client, "POST /v1/browser/runs?wait=0", request)
	if run.ApprovalURL != "" {
		fmt.Fprintln(os.Stderr, "The run's price waits for approval at", run.ApprovalURL)
	}
	// The server ends every run by its deadline, which bounds this loop.
	for route := "/v1/browser/runs/" + run.ID; err == nil && run.Charge == nil; {
		run, err = fetch[browserRunView](ctx, &c.Client, "GET "+route+"?wait=45", nil)
		if ctx.Err() != nil {
			stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
			_, _ = fetch[browserRunView](stopping, &c.Client, "POST "+route+"/cancel", nil) // At worst it ends with its steps.
			cancel()
		}
	}
	return run, err
}
