// Package manifest_test drives export, apply and the commands for people and rules.
package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const nothingToChange = "Nothing to change.\n"

// site is a node, and the key with which commands are run there: "" for the operator's.
type site struct {
	*testing.T
	node     *e2e.Node
	upstream e2e.Upstream
	key      string
}

func newSite(t *testing.T, upstream e2e.Upstream, env ...string) site {
	t.Helper()
	return site{T: t, node: e2e.Start(t, upstream.Options(env...)), upstream: upstream}
}

func (s site) cli(args ...string) string {
	s.Helper()
	return s.node.Prints(s, s.key, args...)
}

func (s site) prints(command string, phrases ...string) {
	s.Helper()
	e2e.WantPhrases(s.T, s.cli(strings.Fields(command)...), phrases...)
}

func (s site) fails(args []string, phrases ...string) {
	s.Helper()
	output, err := s.node.CLI(s.key, args...)
	if err == nil {
		s.Fatalf("%v succeeded, want %q:\n%s", args, phrases, output)
	}
	e2e.WantPhrases(s.T, err.Error(), phrases...)
}

// write saves the text as setup.yaml, with the upstream's address in place of UPSTREAM.
func (s site) write(text string) {
	s.Helper()
	text = strings.ReplaceAll(text, "UPSTREAM", s.upstream.URL)
	if err := os.WriteFile(filepath.Join(s.node.DataDir, "setup.yaml"), []byte(text), 0o600); err != nil {
		s.Fatal(err)
	}
}

func (s site) apply(text string, flags ...string) string {
	s.Helper()
	s.write(text)
	return s.cli(append([]string{"apply", "setup.yaml"}, flags...)...)
}

func (s site) lastWrite() string {
	return s.node.Operator(s.T).Get("/v1/audit?limit=1").Want(200).Get("data.0.id").Str
}

// writesNothing fails if the audit log gains an entry.
func (s site) writesNothing(act func()) {
	s.Helper()
	before := s.lastWrite()
	if act(); s.lastWrite() != before {
		s.Errorf("something was written:\n%s", s.cli("audit", "--limit", "5"))
	}
}

func (s site) wantSettled(text string, flags ...string) {
	s.Helper()
	s.writesNothing(func() {
		s.Helper()
		if output := s.apply(text, flags...); !strings.HasSuffix(output, nothingToChange) {
			s.Errorf("applying again gives:\n%s", output)
		}
	})
}

func (s site) refuses(text string, flags []string, phrases ...string) {
	s.Helper()
	s.write(text)
	s.writesNothing(func() {
		s.Helper()
		s.fails(append([]string{"apply", "setup.yaml"}, flags...), append(phrases, "nothing was changed")...)
	})
}

func (s site) wantExport(want string) {
	s.Helper()
	if got := s.cli("export"); got != strings.ReplaceAll(want, "UPSTREAM", s.upstream.URL) {
		s.Errorf("export gives:\n%s\nwant:\n%s", got, want)
	}
}

// accountID is that of the first account.
func (s site) accountID() string { return s.node.Operator(s.T).Get("/v1/accounts").Text("data.0.id") }

// keyOf has the operator make a key in the first account.
func (s site) keyOf(body string, args ...any) *e2e.Caller {
	s.Helper()
	operator := s.node.Operator(s.T)
	operator.AccountID = s.accountID()
	return operator.Sibling(body, args...)
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
