package manifest

import (
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/identity"
	"github.com/toolbooth/toolbooth/internal/identity/vault"
)

const (
	maxSecretBytes = 16 << 10
	maxOrigins     = 20
)

var notInVariable = regexp.MustCompile(`\W`)

// secret says where a value comes from if the vault lacks it. The file never holds one.
type secret struct {
	Name    string   `json:"name"`
	Origins []string `json:"origins"`
	Env     string   `json:"env"`
}

func (s secret) label() string { return s.Name }
func (s secret) key() string   { return s.Name }

func secretOf(view identity.Secret) stored[secret] {
	variable := "SECRET_" + strings.ToUpper(notInVariable.ReplaceAllString(view.Name, "_"))
	return stored[secret]{id: view.ID, entry: secret{view.Name, sortedSet(view.Origins), variable}}
}

// value is trimmed, because an env file saved on Windows leaves a carriage return.
func (s secret) value() string { return strings.TrimRight(os.Getenv(s.Env), "\r\n") }

func (o offering) namesSecrets() bool {
	return len(o.Secrets) > 0 || slices.ContainsFunc(o.Servers, func(s server) bool { return len(secretsIn(s.Auth)) > 0 })
}

// planSecrets prunes none, since a value could not be brought back.
func (s *scope) planSecrets(list place, wanted []secret, existing []stored[secret]) {
	s.vault = map[string][]string{}
	for _, have := range existing {
		s.vault[have.entry.Name] = have.entry.Origins
	}
	reconcile(s, list, kind[secret]{noun: "secret", tidy: s.tidySecret, check: s.checkSecret, write: s.writeSecret}, wanted, existing)
}

func (s *scope) tidySecret(at place, want *secret) {
	if want.Name = strings.TrimSpace(want.Name); !ids.IsSecretName(want.Name) {
		s.refuse(at.in("name"), "Give up to 64 letters, digits, dots, dashes and underscores, such as github_token.")
	}
	if len(want.Origins) == 0 || len(want.Origins) > maxOrigins {
		s.refuse(at.in("origins"), "Give 1 to %d sites that may receive the secret, such as https://api.example.com.", maxOrigins)
	}
	for i, site := range want.Origins {
		if site = strings.TrimSpace(site); !strings.Contains(site, "://") {
			site = "https://" + site
		}
		var web bool
		if want.Origins[i], web = vault.Origin(site); !web {
			s.refuse(at.in("origins").in(i), "Give a site such as https://api.example.com, without wildcards.")
		}
	}
	want.Origins = sortedSet(want.Origins)
	s.vault[want.Name] = want.Origins
}

func (s *scope) checkSecret(at place, want, have *secret) {
	if have != nil {
		have.Env = want.Env // The server does not keep it.
	}
	switch {
	case have != nil && slices.Equal(want.Origins, have.Origins):
	case want.Env == "" || notInVariable.MatchString(want.Env):
		s.refuse(at.in("env"), "Saving %q takes its value. Name the environment variable that holds it, such as GITHUB_TOKEN.", want.Name)
	case want.value() == "":
		s.refuse(at.in("env"), "Saving %q takes its value, and that variable is not set. Export it, and apply again.", want.Name)
	case len(want.value()) > maxSecretBytes:
		s.refuse(at.in("env"), "Its value is longer than the vault's %d KiB. Check the variable.", maxSecretBytes>>10)
	}
}

func (s *scope) writeSecret(ctx context.Context, _ place, want secret, have *stored[secret]) error {
	request := struct {
		Name    string   `json:"name,omitempty"`
		Value   string   `json:"value"`
		Origins []string `json:"origins"`
	}{Value: want.value(), Origins: want.Origins}
	if have != nil {
		return s.api(ctx, "PATCH /v1/secrets/"+have.id+inAccount(s.id), request, &struct{}{})
	}
	request.Name = want.Name
	return s.api(ctx, "POST /v1/secrets"+inAccount(s.id), request, &struct{}{})
}
