package dashboard

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/internal/finance/webhooks"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/outbox"
)

var eventNames = names{
	outbox.LimitWarning:   "A limit is nearly spent",
	outbox.LimitReached:   "A limit is reached",
	outbox.LimitProjected: "A limit will be reached early",
	outbox.BalanceLow:     "The balance is low",
	outbox.ApprovalWanted: "A run wants approval",
	outbox.RunEnded:       "A long run ends",
	outbox.ServerDown:     "A server is down",
	outbox.ToolsChanged:   "A server's tools change",
	outbox.SignInExpired:  "A sign-in at a server expires",
}

var formatChoices = options(webhooks.JSON, "Signed JSON, for a program", webhooks.Slack, "Slack", webhooks.Teams, "Microsoft Teams")

func eventChoice(event string) choice { return choice{event, eventNames.Of(event)} }

func webhookPages() []page {
	return []page{
		{path: "/app/webhooks", template: "webhooks", show: showWebhooks, actions: actions{"webhooks.create": {instead: addWebhook}}},
		{path: "/app/webhooks/{id}", template: "webhook", show: showWebhook, actions: actions{
			"webhooks.update": {notice: "The webhook is saved."},
			"webhooks.test":   {notice: "A test event is on its way."},
			"webhooks.resend": {notice: "The event is on its way again."},
			"webhooks.delete": {notice: "The webhook is deleted.", next: "/app/webhooks"},
		}},
	}
}

// webhookChoices are what both pages offer.
type webhookChoices struct {
	Events, Formats []choice
	Names           names
}

func newWebhookChoices() webhookChoices {
	events := ops.Map(outbox.Types, eventChoice)
	return webhookChoices{events, formatChoices, namesOf(events, formatChoices)}
}

func showWebhooks(v *Visit) error {
	return v.Render("Webhooks", struct {
		listing[webhooks.Endpoint]
		webhookChoices
	}{getPage[webhooks.Endpoint](v, "webhooks.list"), newWebhookChoices()})
}

func addWebhook(v *Visit) error {
	form := maps.Clone(v.Request.PostForm)
	if form.Get("format") == "" {
		form.Set("format", formatFor(form.Get("url")))
	}
	made, err := v.submitValues("webhooks.create", form)
	if err != nil {
		return err
	}
	then := action{notice: "The webhook is added. Send a test to see it in the channel.", next: "/app/webhooks/{id}"}
	if form.Get("format") == webhooks.JSON {
		then.notice = "This secret verifies the webhook's signatures. Copy it now: it is not shown again."
		then.secret = "secret"
	}
	return v.finish(then, made)
}

// formatFor knows the hosts of Slack's and Teams' incoming webhooks, which would refuse an event as JSON.
func formatFor(address string) string {
	parsed, err := url.Parse(strings.ToLower(strings.TrimSpace(address)))
	within := func(domain string) bool { return err == nil && strings.HasSuffix("."+parsed.Hostname(), "."+domain) }
	switch {
	case within("hooks.slack.com") && strings.HasPrefix(parsed.Path, "/services/"):
		return webhooks.Slack
	case slices.ContainsFunc([]string{"webhook.office.com", "logic.azure.com", "api.powerplatform.com"}, within):
		return webhooks.Teams
	}
	return webhooks.JSON
}

func showWebhook(v *Visit) error {
	return v.Render("Webhook", struct {
		Hook       webhooks.Endpoint
		Deliveries listing[webhooks.Delivery]
		webhookChoices
	}{
		Hook:           get[webhooks.Endpoint](v, "webhooks.get", "id", v.id()),
		Deliveries:     getPage[webhooks.Delivery](v, "webhooks.deliveries", "id", v.id()),
		webhookChoices: newWebhookChoices(),
	})
}
