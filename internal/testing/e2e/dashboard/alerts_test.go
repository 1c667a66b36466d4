package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv/smtptest"
)

func TestPeopleChooseTheirAlertsAndSeeWhatBecameOfThem(t *testing.T) {
	t.Parallel()
	post := smtptest.Start(t, "smtp")
	var status atomic.Int64
	status.Store(http.StatusServiceUnavailable)
	channel := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	defer channel.Close()
	w := startWorld(t, append(post.Env(), "TOOLBOOTH_EGRESS_ALLOW=127.0.0.1")...)
	agent := w.Account(t, "5")
	b := w.join(t, agent.AccountID, "owner")

	b.press("Members").fill("Email address", "ada@example.com").press("Make the invitation").shows("on its way by mail to ada@example.com")
	post.Await("ada@example.com", "Sign in to")
	b.press("ada@example.com").press("Mail them one").shows("on its way to them").lacks("token=")
	ada := newTab(t, w.URL).accept(regexp.MustCompile(`http\S+`).FindString(post.Await("ada@example.com", "Sign in to").Text))
	ada.press("Alerts").shows("Write to ada@example.com when").lacks("When to warn", "wants approval", "last 30 days")

	const percentages = "At these percentages of a limit"
	b.press("Alerts").fill(percentages, "50, 100").press("Save the warnings").refuses(400, percentages, "1 to 99")
	b.fill(percentages, "50% 90 %").press("Save the warnings").fill("A limit is reached", "").press("Save your choice")
	post.Refuse("owner@example.com", 550)
	capped := agent.Sibling(`{"name":%s,"spend_limit_usd":0.0026}`, e2e.JSON(markup))
	findPlaces(capped, "tea", 3).Want(200)
	b.press("Alerts").comesToShow("The mail server refused it (550)").shows("has spent 50% of").inspect("alerts")
	post.Refuse("owner@example.com", 0)
	b.press("Send again")
	post.Await("owner@example.com", "has spent 50% of")

	b.press("Webhooks").fill("URL", channel.URL, "Format", "Slack").press("Add the webhook").lacks("whsec_")
	findPlaces(capped, "tea", 3).Want(200)
	post.Await("owner@example.com", "has spent 90% of")
	b.open(b.path()).shows("has reached a total limit").comesToShow("answered 503. The next attempt is at").inspect("webhook")
	status.Store(http.StatusGone)
	b.press("Send a test").comesToShow("It was switched off on").lacks("Send a test").shows("It waits until the webhook is on")
	b.press("Webhooks").shows("Its address is gone")
	b.press("Alerts").lacks("has reached")
}

func TestFinanceChargesBackFromReportsAndStatements(t *testing.T) {
	t.Parallel()
	w := startWorld(t)
	operator, agent, other := w.Operator(t), w.Account(t, "5"), w.Account(t, "5")
	in := "?account_id=" + agent.AccountID
	team := operator.Post("/v1/teams"+in, `{"name":"Research","spend_limit_usd":0.004,"limit_period":"total"}`).Want(201).Text("id")
	for _, name := range []string{"ada", "bob"} {
		member := operator.Post("/v1/members"+in, `{"email":"%s@example.com","team_ids":[%q]}`, name, team).Want(201).Text("id")
		laptop := agent.Sibling(`{"name":"laptop","member_id":%q,"team_id":%q,"labels":{"project":%q}}`, member, team, name+"s")
		findPlaces(laptop, "tea", 3).Want(200)
	}
	findPlaces(other, "tea", 1).Want(200)

	b := w.join(t, agent.AccountID, "finance")
	e2e.WantPhrases(t, b.text("#forecast"), "Research", "Team, $0.004 total", "under a cent a day", "the last 7 days")
	b.inspect("forecast")
	b.press("Reports")
	e2e.WantPhrases(t, b.text("#report"), "laptop (ada@example.com", "laptop (bob@example.com")
	b.fill("Group by", "Member", "Then by", "Label: project", "Period", "All time")
	e2e.WantPhrases(t, b.download("Download CSV", "toolbooth-spend.csv"), "ada@example.com,adas,1,0.0013,0")
	b.fill("Member", "bob").press("Show").shows("bobs").lacks("adas").inspect("report")

	b.press("Teams").press("Research").press("Statement").shows("So far", "ada@example.com", "$0.0026").inspect("team-statement")
	e2e.WantPhrases(t, b.download("Download CSV", "toolbooth-team-statement-"+thisMonth+".csv"), "bob@example.com,places,1,0.0013,0,0.0013")

	b.open(w.operatorsLink(t, agent.AccountID)).becomeOwner().press("Margin").shows("$0.0026")
	b.fill("Account", "All accounts", "Group by", "Account")
	if file := b.download("Download CSV", "toolbooth-margin-"+thisMonth+".csv"); !strings.Contains(file, other.AccountID) {
		t.Errorf("the file is not of the selection on show: %s", file)
	}
	b.press("Show").shows("Margin · All accounts", "$0.0037").inspect("margin")
}
