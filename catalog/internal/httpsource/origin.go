package httpsource

import (
	"net/http"
	"strings"
)

// originRouter trusts the origin that the operator wrote. A host that input had a part in, or
// that a redirect chose, goes through the egress guard, and the second gets none of the file's headers.
type originRouter struct{ source *Source }

func (r originRouter) RoundTrip(request *http.Request) (*http.Response, error) {
	first := request
	for first.Response != nil {
		first = first.Response.Request
	}
	sameOrigin := request.URL.Scheme == first.URL.Scheme && request.URL.Host == first.URL.Host
	if !sameOrigin {
		request = request.Clone(request.Context())
		for _, header := range r.source.spec.Headers {
			request.Header.Del(header.Key)
		}
		for _, p := range r.source.parameters {
			if p.In == "header" {
				request.Header.Del(p.Name)
			}
		}
		request.Header.Del("Cookie")
		request.Header.Del("Referer") // It would carry a key that is in the query.
	}
	if sameOrigin && !strings.Contains(r.source.address.origin, "{") {
		return r.source.env.Trusted.Transport.RoundTrip(request)
	}
	return r.source.env.Guarded.Transport.RoundTrip(request)
}
