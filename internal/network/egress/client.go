package egress

import (
	"context"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/fault"
)

// MaxBodyBytes bounds a fetched body after decompression.
const MaxBodyBytes = 20 << 20

// ErrTooLarge is the fault for a body past MaxBodyBytes.
var ErrTooLarge = fault.New(fault.TooLarge, "The reply is larger than %d MiB. Ask for something smaller.", MaxBodyBytes>>20)

const maxRedirects = 10

// Client is for URLs that a user, a page or a model supplied. The request's context bounds its time.
func (g *Guard) Client() *http.Client { return newClient(g.DialContext) }

// TrustedClient is for addresses that the operator configured. The request's context bounds its time.
func TrustedClient() *http.Client {
	return newClient((&net.Dialer{Timeout: dialTimeout}).DialContext)
}

func newClient(dial func(context.Context, string, string) (net.Conn, error)) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			DialContext:            dial,
			ForceAttemptHTTP2:      true,
			TLSHandshakeTimeout:    dialTimeout,
			MaxIdleConns:           1024,
			MaxIdleConnsPerHost:    256,
			IdleConnTimeout:        time.Minute,
			MaxResponseHeaderBytes: 256 << 10,
		},
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return fault.New(fault.UpstreamFailed,
					"%s redirected more than %d times. Use the final address.", via[0].URL.Host, maxRedirects)
			}
			return nil
		},
	}
}

// ReadBody reads at most MaxBodyBytes, or fails with ErrTooLarge. Unlike outbound.Do, it reserves no bytes in flight.
func ReadBody(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, MaxBodyBytes+1))
	if len(data) > MaxBodyBytes {
		return nil, ErrTooLarge
	}
	return data, err
}

// RetryAfter reads the header in either of its forms.
func RetryAfter(header http.Header) (time.Duration, bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0), true
	}
	return 0, false
}
