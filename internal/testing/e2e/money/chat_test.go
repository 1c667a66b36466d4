package money

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func TestSlackAndTeamsGetChosenWarningsWithNamesAsText(t *testing.T) {
	s := openShop(t, allowLoopback)
	agent := s.Account(t, "5")
	books, slack, teams := bookkeeper(agent), newReceiver(t), newReceiver(t)
	books.Post("/v1/webhooks", `{"url":%q,"format":"discord"}`, slack.url).WantError(400, "VALIDATION_FAILED", "format")
	books.Post("/v1/webhooks", `{"url":%q,"format":"slack"}`, slack.url).Want(201, "format", "slack")
	hook := teams.subscribe(books)
	books.Patch(hook, `{"format":"teams"}`).Want(200, "format", "teams")

	books.Get("/v1/alerts").Want(200, "warn_at_percent", "[80]", "mail_on", "false")
	books.Patch("/v1/alerts", `{"warn_at_percent":[100]}`).WantError(400, "VALIDATION_FAILED", "warn_at_percent", "1 to 99")
	books.Patch("/v1/alerts", `{"warn_at_percent":[90,50,50]}`).Want(200, "warn_at_percent", "[50,90]")

	const name = "<!channel> *[win](http://x.example)* & {{DATE(2026-01-01T00:00:00Z)}}"
	const title = "Key “" + name + "” has spent 50% of a total limit of $1.00"
	capped := agent.Sibling(`{"name":%s,"spend_limit_usd":1,"limit_period":"total"}`, e2e.JSON(name))
	link := s.URL + "/app/keys/" + capped.KeyID
	buy(capped, "leads", 5)

	escaped := strings.Replace(title, "<!channel> *[win](http://x.example)* &", "&lt;!channel&gt; *[win](http://x.example)* &amp;", 1)
	wantFields(t, gjson.ParseBytes(slack.next().body), "text", escaped, "mrkdwn", "false", "blocks.0.text.text", escaped,
		"blocks.#.text.type", `["plain_text","plain_text","mrkdwn"]`, "blocks.2.text.text", "<"+link+"|Open in Toolbooth>")

	message := gjson.ParseBytes(teams.next().body)
	card := message.Get("attachments.0.content")
	wantFields(t, message, "type", "message", "attachments.0.contentType", "application/vnd.microsoft.card.adaptive")
	wantFields(t, card, "type", "AdaptiveCard", "body.#.type", `["RichTextBlock","RichTextBlock"]`, "actions.0.url", link)
	if runs := e2e.Strings(card.Get("body.0.inlines.#.text")); strings.Join(runs, "") != title || strings.Contains(card.Raw, "{{") {
		t.Errorf("want the title whole, and no run that a card would expand: %q", runs)
	}
	books.Get(hook+"/deliveries").Want(200, "data.0.summary", title)
}
