// Package people_test checks the limits and rules that bind an account's members.
package people_test

import (
	"crypto/rand"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// company is an account with $1. admin is a key of its own with every scope.
type company struct {
	*testing.T
	node            *e2e.Node
	upstream        e2e.Upstream
	admin, operator *e2e.Caller
}

// scenarios gives each a company, on one node whose tool echo costs $0.001.
func scenarios(t *testing.T, each map[string]func(company)) {
	t.Parallel()
	upstream := e2e.NewUpstream(t)
	node := e2e.Start(t, upstream.Options("TOOLBOOTH_EGRESS_ALLOW=127.0.0.1"))
	for name, scenario := range each {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			admin := node.Account(t, "1").Sibling(e2e.EveryScope)
			scenario(company{T: t, node: node, upstream: upstream, admin: admin, operator: node.Operator(t)})
		})
	}
}

func (c company) team(name, limit string) string {
	return c.admin.Post("/v1/teams", `{"name":%q,"spend_limit_usd":%s}`, name, limit).Want(201).Text("id")
}

// person is signed in to the dashboard.
type person struct {
	company
	browser *e2e.Person
	id      string
	hidden  url.Values
}

func (c company) hire(name, role string, teams ...string) *person {
	p := &person{company: c, browser: c.node.Stranger(c.T)}
	p.id = c.admin.Post("/v1/members", `{"email":"%s@%s.example.com","role":%q,"team_ids":%s}`,
		name, strings.TrimPrefix(c.admin.AccountID, "acct_"), role, e2e.JSON(append([]string{}, teams...))).Want(201).Text("id")
	link := c.operator.Post("/v1/members/"+p.id+"/link", "").Text("url")
	p.browser.Visit(link, url.Values{"_do": {"link"}, "password": {e2e.Password}}).Want(303)
	p.hidden = p.browser.Form(c.node.URL + "/app/profile")
	return p
}

func (p *person) see(path string) string { return p.browser.Visit(p.node.URL+path, nil).Want(200).Body }

// do posts a page's form with names and values in turn. An empty value clears its field.
func (p *person) do(path, action string, fields ...string) e2e.Reply {
	form := url.Values{"_do": {action}, "_nonce": {rand.Text()}, "_csrf": p.hidden["_csrf"]}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
		if fields[i+1] == "" {
			form.Set("_was."+fields[i], "something")
		}
	}
	return p.browser.Visit(p.node.URL+path, form)
}

var secret = regexp.MustCompile(`tb-[0-9a-f]{64}`)

// keyFrom follows the answer to a form that made a key.
func (p *person) keyFrom(made e2e.Reply) *e2e.Caller {
	page := made.Want(303).Header.Get("Location")
	key := p.node.As(p.T, secret.FindString(p.see(page)))
	key.KeyID = strings.TrimPrefix(page, "/app/keys/")
	key.AccountID = p.admin.AccountID
	return key
}

func (p *person) tryKey(fields ...string) e2e.Reply {
	return p.do("/app/keys/new", "keys.create", fields...)
}

func (p *person) makeKey(fields ...string) *e2e.Caller { return p.keyFrom(p.tryKey(fields...)) }

func (p *person) edit(key *e2e.Caller, fields ...string) e2e.Reply {
	return p.do("/app/keys/"+key.KeyID, "keys.update", append(fields, "id", key.KeyID)...)
}

func (c company) read(key *e2e.Caller) e2e.Reply {
	return c.operator.Get("/v1/keys/" + key.KeyID).Want(200)
}

func (c company) wantPage(reply e2e.Reply, status int, phrases ...string) {
	c.Helper()
	e2e.WantPhrases(c.T, reply.Want(status).Body, phrases...)
}

func run(key *e2e.Caller, tool, input string) e2e.Reply {
	return key.Post("/v1/tools/"+tool+"/run", `{"input":%s}`, input)
}

func echo(key *e2e.Caller, input string) e2e.Reply { return run(key, "echo", input) }
