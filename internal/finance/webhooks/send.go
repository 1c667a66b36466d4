package webhooks

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/version"
	"github.com/toolbooth/toolbooth/internal/network/egress"
	"github.com/toolbooth/toolbooth/internal/store/keyring"
	"github.com/toolbooth/toolbooth/internal/text/redact"
)

const (
	attemptLimit = 15 * time.Second
	// An answer is read only so that its connection can be used again.
	maxAnswerBytes = 64 << 10
)

type attempt struct {
	endpoint, event uuid.UUID
	number          int
	url             keyring.StoredURL
	sealedSecret    []byte
	format          string
	payload         payload
}

// outcome has no failure when the event was delivered.
type outcome struct {
	failure    string
	gone       bool
	retryAfter time.Duration
}

func (s *Service) send(ctx context.Context, a attempt) outcome {
	ctx, cancel := context.WithTimeout(ctx, attemptLimit)
	defer cancel()
	request, err := s.signedRequest(ctx, a)
	if err != nil {
		return outcome{failure: fault.From(err).Message}
	}
	answer, err := s.client.Do(request)
	if err != nil {
		return outcome{failure: redact.New(redact.KeysIn(request.URL)...).Text(explain(err))}
	}
	defer answer.Body.Close()
	_, _ = io.CopyN(io.Discard, answer.Body, maxAnswerBytes)
	result := outcome{failure: fmt.Sprintf("The endpoint answered %d.", answer.StatusCode), gone: answer.StatusCode == http.StatusGone}
	result.retryAfter, _ = egress.RetryAfter(answer.Header)
	switch answer.StatusCode / 100 {
	case 2:
		return outcome{}
	case 3:
		result.failure += " Redirects are not followed: give the final address."
	}
	return result
}

func (s *Service) signedRequest(ctx context.Context, a attempt) (*http.Request, error) {
	secret, err := s.keyring.Open(secretPurpose(a.endpoint), a.sealedSecret)
	if err != nil {
		return nil, err
	}
	body, err := a.payload.body(a.format, s.publicURL)
	if err != nil {
		return nil, err
	}
	address, err := s.keyring.OpenURL(a.endpoint, a.url)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	id := ids.Format(EventPrefix, a.event)
	sent := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(id + "." + sent + "."))
	mac.Write(body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", version.UserAgent())
	request.Header.Set("Webhook-Id", id)
	request.Header.Set("Webhook-Timestamp", sent)
	request.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return request, nil
}

func explain(err error) string {
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal.Error()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("The endpoint did not answer within %s.", attemptLimit)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	// Quoted, because the other side chooses some of these bytes.
	return fmt.Sprintf("The endpoint could not be reached: %.300q.", err)
}
