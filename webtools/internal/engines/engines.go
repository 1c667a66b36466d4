// Package engines asks web search providers, each in its own dialect, for the same kind of result.
package engines

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/webtools/internal/query"
)

// maxHitsPerPage is the most that any engine is asked for.
const maxHitsPerPage = 100

// Engine is one search provider.
type Engine struct {
	Name string
	// ListPrice is what the provider asks for one plain search.
	ListPrice usd.Amount

	// surcharge, if set, is what a request costs beyond ListPrice.
	surcharge func(Request) usd.Amount
	maxPages  int
	page      func(ctx context.Context, request Request, index int) (page, error)
}

// Request is one search.
type Request struct {
	Query query.Query
	Count int
	// Content asks for each page's text, from engines that have it.
	Content bool
}

// Hit is one result. Its title and summary are plain text on one line.
type Hit struct {
	URL                     *url.URL
	Title, Summary, Content string
	Date                    time.Time
}

type page struct {
	hits []rawHit
	more bool
	// moreIsGuess is set by an engine that does not say which page is its last.
	moreIsGuess bool
	// cost is zero when the provider does not state it.
	cost  usd.Amount
	trust query.Trust
}

type rawHit struct{ url, title, summary, content, date string }

// Search returns up to Count distinct results that satisfy the query. It tells addCost what the provider
// charges, as runs.Job.AddCost wants it. An error's text is safe to show.
// When a later page fails, the earlier ones stand. more reports that the engine is known to have further results.
func (e Engine) Search(ctx context.Context, request Request, addCost func(usd.Amount)) (hits []Hit, more bool, err error) {
	seen := map[string]bool{}
	for index := range e.maxPages {
		page, err := e.billedPage(ctx, request, index, addCost)
		if err != nil && len(hits) == 0 && (index == 0 || !errors.Is(err, errEnginesDown)) {
			return nil, false, err
		}
		more = page.more && !page.moreIsGuess
		before := len(seen)
		for _, raw := range page.hits[:min(len(page.hits), maxHitsPerPage)] {
			hit, ok := raw.clean()
			if !ok || seen[identity(hit.URL)] {
				continue
			}
			seen[identity(hit.URL)] = true
			text := hit.Title + "\n" + plainText(raw.summary) + "\n" + hit.Content
			if len(hits) <= request.Count && request.Query.Allows(hit.URL, hit.Date, text, page.trust) {
				hits = append(hits, hit)
			}
		}
		if len(hits) >= request.Count || !page.more || len(seen) == before {
			break
		}
	}
	if len(hits) > request.Count {
		return hits[:request.Count], true, nil
	}
	return hits, more, nil
}

// billedPage counts the list price before it asks, and corrects that once it knows better.
func (e Engine) billedPage(ctx context.Context, request Request, index int, addCost func(usd.Amount)) (page, error) {
	if ctx.Err() != nil {
		return page{}, errSlow
	}
	if e.ListPrice.IsZero() {
		return e.page(ctx, request, index)
	}
	price := e.ListPrice
	if e.surcharge != nil {
		price = price.Add(e.surcharge(request))
	}
	addCost(price)
	found, err := e.page(ctx, request, index)
	if _, free := errors.AsType[unbilledError](err); free {
		addCost(price.Neg())
	} else if !found.cost.IsZero() && !found.cost.Equal(price) {
		addCost(found.cost.Sub(price))
	}
	return found, err
}

// identity is equal for addresses that differ only in scheme, "www.", a last slash, fragment or tracking.
func identity(address *url.URL) string {
	var kept []string
	for parameter := range strings.SplitSeq(address.RawQuery, "&") {
		name, _, _ := strings.Cut(parameter, "=")
		if !strings.HasPrefix(name, "utm_") && name != "srsltid" && name != "gclid" && name != "fbclid" {
			kept = append(kept, parameter)
		}
	}
	return query.Host(address) + ":" + address.Port() + strings.TrimSuffix(address.Path, "/") + "?" + strings.Join(kept, "&")
}
