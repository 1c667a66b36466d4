package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/browser/internal/action"
	"github.com/toolbooth/toolbooth/browser/internal/agent"
	"github.com/toolbooth/toolbooth/browser/internal/chrome"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/identity/vault"
	"github.com/toolbooth/toolbooth/internal/rawjson/schema"
	"github.com/toolbooth/toolbooth/internal/store/files"
	"github.com/toolbooth/toolbooth/runs"
)

const (
	defaultHumanMinutes  = 15
	maxSchemaBytes       = 32 << 10
	maxFileName          = 200
	maxProfileNameLength = 100
)

var profileName = regexp.MustCompile(`^[\pL\pN][\pL\pN ._@:-]*$`)

// check refuses, before anything is held, a run that could not work.
func (s *Service) check(ctx context.Context, owner runs.Owner, input json.RawMessage) error {
	if _, err := s.plan(ctx, owner, input); err != nil {
		return err
	}
	return s.checkOpenRuns(ctx, owner.AccountID)
}

func (s *Service) checkOpenRuns(ctx context.Context, accountID uuid.UUID) error {
	open, err := s.store.CountOpen(ctx, accountID)
	if err == nil && open >= agent.MaxOpenRuns {
		err = fault.New(fault.RateLimited, "This account has %d browser runs open or in line. Let some finish, or cancel some.",
			open).WithRetryAfter(30 * time.Second)
	}
	return err
}

// plan reads input that fits the schema, and looks up what it names with the key's rights.
func (s *Service) plan(ctx context.Context, owner runs.Owner, input json.RawMessage) (agent.Plan, error) {
	var task Task
	if err := json.Unmarshal(input, &task); err != nil {
		return agent.Plan{}, fault.Invalid("The input cannot be read: %s. Correct it.", err)
	}
	return s.planTask(ctx, owner, task)
}

func (s *Service) planTask(ctx context.Context, owner runs.Owner, task Task) (agent.Plan, error) {
	plan := agent.Plan{
		Goal: task.Goal, StartURL: strings.TrimSpace(task.StartURL), Human: task.Human == nil || *task.Human,
		HumanTimeout: time.Duration(cmp.Or(task.HumanTimeoutMinutes, defaultHumanMinutes) * float64(time.Minute)),
	}
	if strings.TrimSpace(task.Goal) == "" {
		return plan, fault.Invalid("goal is blank. Say what to do in the browser.")
	}
	for _, fill := range []func() error{
		func() error { return chrome.CheckURL(plan.StartURL) },
		func() error { return planOutput(ctx, &plan, task.OutputSchema.RawMessage) },
		func() error { return planUploads(&plan, task.Files) },
		func() error { return s.planApproval(ctx, &plan, owner, action.Level(task.Approve)) },
		func() error { return s.planSecrets(ctx, &plan, owner, task.Secrets) },
		func() error { return s.planProfiles(ctx, &plan, owner, task) },
	} {
		if err := fill(); err != nil {
			return plan, err
		}
	}
	return plan, nil
}

func planOutput(ctx context.Context, plan *agent.Plan, source json.RawMessage) error {
	switch {
	case source == nil || string(source) == "null":
		return nil
	case len(source) > maxSchemaBytes:
		return fault.Invalid("output_schema is larger than %d KiB. Describe only the fields that you need.", maxSchemaBytes>>10)
	}
	cause, err := schema.VetForeign(ctx, source)
	if err != nil {
		return err
	}
	if cause != "" {
		return fault.Invalid("output_schema is not a valid JSON Schema: %s. Correct it.", cause)
	}
	plan.OutputSchema = source
	return nil
}

func planUploads(plan *agent.Plan, uploads []upload) error {
	for i, given := range uploads {
		file := agent.Upload{Name: strings.TrimSpace(given.file.Name), URL: strings.TrimSpace(given.file.URL)}
		if len(file.Name) > maxFileName || strings.ContainsAny(file.Name, "/\\\n") {
			return fault.Invalid("File %d: a name has at most %d bytes and no folder. Give one such as report.pdf.", i+1, maxFileName)
		}
		if !files.IsInline(file.URL) {
			if _, err := files.ParseAddress(file.URL); err != nil {
				return err
			}
		}
		plan.Uploads = append(plan.Uploads, file)
	}
	return nil
}

func (s *Service) planApproval(ctx context.Context, plan *agent.Plan, owner runs.Owner, asked action.Level) error {
	floor, err := s.store.Floor(ctx, owner.KeyID)
	if err != nil {
		return err
	}
	plan.Approve = cmp.Or(asked, action.Risky)
	plan.Supervised = floor != action.None
	if !plan.Approve.Below(floor) {
		return nil
	}
	if asked != "" {
		return fault.New(fault.Forbidden,
			"This key's browser_approve is %s, so a run cannot ask for approve %s. Leave approve out.", floor, asked)
	}
	plan.Approve = floor
	return nil
}

func (s *Service) planSecrets(ctx context.Context, plan *agent.Plan, owner runs.Owner, names []string) error {
	for _, name := range names {
		secret, err := s.vault.Open(ctx, s.parts.Pool, vault.User{AccountID: owner.AccountID, KeyID: owner.KeyID}, name)
		if fault.Is(err, fault.NotFound) {
			// The name is not repeated, in case it is a password sent by mistake.
			return fault.New(fault.NotFound, "Entry %d of secrets is not the name of a secret in the vault. "+
				"A person saves one with POST /v1/secrets; never send its value here.", len(plan.Secrets)+1).
				ForPeople("", "The vault lacks one of these secrets. Give names from the vault, never a value.")
		}
		if err != nil {
			return err
		}
		plan.Secrets = append(plan.Secrets, secret)
	}
	return nil
}

func (s *Service) planProfiles(ctx context.Context, plan *agent.Plan, owner runs.Owner, task Task) error {
	plan.Profile = strings.TrimSpace(task.Profile)
	plan.SaveProfile = strings.TrimSpace(task.SaveProfile.name)
	if task.SaveProfile.existing {
		plan.SaveProfile = plan.Profile
		if plan.Profile == "" {
			return fault.Invalid("save_profile: true needs profile. Give that, or give save_profile a name.")
		}
	}
	for _, name := range []string{plan.Profile, plan.SaveProfile} {
		if name != "" && (!profileName.MatchString(name) || utf8.RuneCountInString(name) > maxProfileNameLength) {
			return fault.Invalid("%.100q cannot name a profile. Use up to 100 letters, digits, spaces and . _ @ : -", name)
		}
	}
	if plan.SaveProfile != "" {
		if _, err := s.store.CheckSave(ctx, owner, plan.SaveProfile); err != nil {
			return err
		}
	}
	if plan.Profile == "" {
		return nil
	}
	_, err := s.store.FindProfile(ctx, owner, plan.Profile)
	if fault.Is(err, fault.NotFound) && plan.Profile == plan.SaveProfile {
		// This is the run that makes it.
		plan.Profile = ""
		return nil
	}
	return err
}
