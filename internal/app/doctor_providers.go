package app

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/internal/api/trial"
	"github.com/toolbooth/toolbooth/internal/api/version"
	"github.com/toolbooth/toolbooth/internal/app/doctor"
	"github.com/toolbooth/toolbooth/internal/network/egress"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// keyTrial is a request, free or nearly so, that a provider answers only when the key is good.
type keyTrial struct {
	name, setting, key, url string
	// header is nil for a bearer token.
	header http.Header
	// body makes it a POST.
	body []byte
}

func (c *core) keyProbes() (probes []doctor.Probe) {
	under := func(given, usual string) string { return strings.TrimRight(cmp.Or(given, usual), "/") }
	trials := slices.DeleteFunc([]keyTrial{
		{
			name:    "Anthropic",
			setting: "TOOLBOOTH_ANTHROPIC_API_KEY",
			key:     c.AnthropicAPIKey,
			url:     under(c.AnthropicBaseURL, "https://api.anthropic.com") + "/v1/models?limit=1",
			header:  http.Header{"X-Api-Key": {c.AnthropicAPIKey}, "Anthropic-Version": {"2023-06-01"}},
		},
		{
			name:    "Apify",
			setting: "TOOLBOOTH_APIFY_TOKEN",
			key:     c.ApifyToken,
			url:     strings.TrimSuffix(under(c.ApifyBaseURL, "https://api.apify.com"), "/v2") + "/v2/users/me/limits",
		},
		// Top-ups need nothing but Checkout, so a restricted key may reach nothing else.
		{
			name:    "Stripe",
			setting: "TOOLBOOTH_STRIPE_API_KEY",
			key:     c.StripeAPIKey,
			url:     strings.TrimSuffix(under(c.StripeBaseURL, "https://api.stripe.com"), "/v1") + "/v1/checkout/sessions?limit=1",
		},
	}, func(t keyTrial) bool { return t.key == "" })
	if model, _ := c.embeddings(); model.Model != "" {
		trials = append(trials, keyTrial{
			name:    "Embeddings",
			setting: "TOOLBOOTH_EMBEDDINGS_API_KEY",
			key:     model.Key,
			url:     under(model.BaseURL, "https://api.openai.com/v1") + "/embeddings",
			body:    fmt.Appendf(nil, `{"model":%s,"input":["trial"]}`, rawjson.Quote(model.Model)),
		})
	}
	for _, each := range trials {
		probes = append(probes, func(ctx context.Context) []trial.Result { return []trial.Result{{Name: each.name, Err: each.try(ctx)}} })
	}
	return probes
}

// try never quotes the provider, whose refusal may repeat the key.
func (t keyTrial) try(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.url, bytes.NewReader(t.body))
	if err != nil {
		return errors.New("has a base URL that is not a web address")
	}
	request.Header = t.header.Clone()
	if t.header == nil {
		request.Header = http.Header{"Authorization": {"Bearer " + t.key}}
	}
	if t.body != nil {
		request.Method = http.MethodPost
		request.Header.Set("Content-Type", "application/json")
	}
	request.Header.Set("User-Agent", version.UserAgent())
	client := egress.TrustedClient()
	defer client.CloseIdleConnections()
	reply, err := client.Do(request)
	if err != nil {
		return errors.New("could not be reached")
	}
	defer func() { _ = reply.Body.Close() }()
	switch reply.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("refused %s (HTTP %d)", t.setting, reply.StatusCode)
	}
	return fmt.Errorf("failed (HTTP %d)", reply.StatusCode)
}
