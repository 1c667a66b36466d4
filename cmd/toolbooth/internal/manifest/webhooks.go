package manifest

import (
	"cmp"
	"context"
	"strings"

	"github.com/toolbooth/toolbooth/internal/finance/webhooks"
	"github.com/toolbooth/toolbooth/internal/store/outbox"
)

type webhook struct {
	URL         address  `json:"url"`
	Format      string   `json:"format,omitempty"`
	Description string   `json:"description,omitempty"`
	Events      []string `json:"events,omitempty"`
	Enabled     *bool    `json:"enabled,omitempty"`
}

func (w webhook) label() string { return w.URL.shown }

// key has the description when the address is partly hidden, since that makes many look alike.
func (w webhook) key() string {
	if strings.Contains(w.URL.shown, hidden) {
		return w.URL.shown + " " + w.Description
	}
	return w.URL.shown
}

func webhookOf(view webhooks.Endpoint) stored[webhook] {
	return stored[webhook]{id: view.ID, entry: webhook{
		URL: address{shown: view.URL}, Description: strings.TrimSpace(view.Description),
		Format: unlessDefault(view.Format, webhooks.JSON), Events: sortedSet(view.Events), Enabled: optional(&view.Enabled, true),
	}}
}

type webhookRequest struct {
	URL         string   `json:"url"`
	Format      string   `json:"format,omitempty"`
	Description string   `json:"description"`
	Events      []string `json:"events"`
	Enabled     *bool    `json:"enabled,omitempty"`
}

func (w webhook) request() any {
	return webhookRequest{w.URL.sent(), cmp.Or(w.Format, webhooks.JSON), w.Description, w.Events, new(orDefault(w.Enabled, true))}
}

func (s *scope) planWebhooks(list place, wanted []webhook, existing []stored[webhook]) {
	reconcile(s, list, kind[webhook]{
		noun: "webhook", repeats: true, removePath: "/v1/webhooks", write: s.writeWebhook,
		tidy: func(at place, want *webhook) {
			s.tidyAddress(at.in("url"), &want.URL)
			s.tidyText(at.in("description"), &want.Description, 0, 500)
			checkChoice(s.Plan, at.in("format"), want.Format, webhooks.JSON, webhooks.Slack, webhooks.Teams)
			want.Format = unlessDefault(want.Format, webhooks.JSON)
			for i, event := range want.Events {
				checkChoice(s.Plan, at.in("events").in(i), cmp.Or(event, " "), outbox.Types...)
			}
			want.Events = sortedSet(want.Events)
			want.Enabled = optional(want.Enabled, true)
		},
		check: func(at place, want, have *webhook) {
			s.checkAddress(at.in("url"), want.URL, cmp.Or(have, &webhook{}).URL)
		},
	}, wanted, existing)
}

func (s *scope) writeWebhook(ctx context.Context, _ place, want webhook, have *stored[webhook]) error {
	if have == nil {
		var made struct {
			webhooks.Endpoint
			Secret string `json:"secret"`
		}
		request := webhookRequest{URL: want.URL.sent(), Format: want.Format, Description: want.Description, Events: want.Events}
		if err := s.api(ctx, "POST /v1/webhooks"+inAccount(s.id), request, &made); err != nil {
			return err
		}
		s.note = "Its signing secret, shown only now: " + made.Secret
		// A webhook is made switched on.
		if want.Enabled == nil {
			return nil
		}
		have = new(webhookOf(made.Endpoint))
	}
	_, err := save(ctx, s, "/v1/webhooks", want, have, webhook.request)
	return err
}
