package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"github.com/minio/minio-go/v7/pkg/signer"

	"github.com/toolbooth/toolbooth/internal/isolation/pause"
)

const (
	s3Attempts       = 3
	s3Backoff        = 500 * time.Millisecond
	maxS3AnswerBytes = 8 << 20
)

// s3Bucket makes the four requests that a Bucket needs. minio-go signs them and finds the credentials;
// its client is not used because it takes no endpoint with a path, which some S3-compatible stores have.
type s3Bucket struct {
	// address is the bucket's, without a final slash.
	address     url.URL
	keyPrefix   string
	region      string
	credentials *credentials.Credentials
	http        *http.Client
}

type s3Request struct {
	method string
	// key is empty for the bucket itself.
	key    string
	query  url.Values
	header http.Header
	body   *io.SectionReader
}

// s3Error leaves out the server's message, which may quote the key id.
type s3Error struct {
	status int
	Code   string `xml:"Code"`
}

func (e *s3Error) Error() string { return fmt.Sprintf("S3 answered HTTP %d %.60s", e.status, e.Code) }

func (e *s3Error) Is(target error) bool {
	return target == fs.ErrNotExist && e.status == http.StatusNotFound && e.Code != "NoSuchBucket"
}

func (e *s3Error) temporary() bool {
	return e.status >= http.StatusInternalServerError || e.status == http.StatusTooManyRequests || e.Code == "RequestTimeout"
}

func (b *s3Bucket) Put(ctx context.Context, key, contentType string, content io.Reader) (int64, error) {
	// A signature needs the content's hash first, and a retry needs it again.
	var spool Spool
	defer spool.Close()
	body, err := spool.Add(content)
	if err != nil {
		return 0, err
	}
	header := http.Header{"Content-Type": {typeOf(body, contentType)}}
	response, err := b.do(ctx, s3Request{method: http.MethodPut, key: key, header: header, body: body})
	if err != nil {
		return 0, err
	}
	return body.Size(), response.Body.Close()
}

func (b *s3Bucket) Open(ctx context.Context, key string) (*Reader, error) {
	response, err := b.do(ctx, s3Request{method: http.MethodGet, key: key})
	if err != nil {
		return nil, err
	}
	if response.ContentLength < 0 {
		return nil, errors.Join(errors.New("S3 did not say how long the file is"), response.Body.Close())
	}
	object := &s3Object{size: response.ContentLength, body: response.Body}
	object.openAt = func(offset int64) (io.ReadCloser, error) { return b.openAt(ctx, key, offset) }
	return &Reader{ReadSeekCloser: object, size: object.size, contentType: response.Header.Get("Content-Type")}, nil
}

func (b *s3Bucket) openAt(ctx context.Context, key string, offset int64) (io.ReadCloser, error) {
	header := http.Header{"Range": {fmt.Sprintf("bytes=%d-", offset)}}
	response, err := b.do(ctx, s3Request{method: http.MethodGet, key: key, header: header})
	if err != nil {
		return nil, err
	}
	if offset > 0 && response.StatusCode != http.StatusPartialContent {
		return nil, errors.Join(errors.New("S3 ignored the range"), response.Body.Close())
	}
	return response.Body, nil
}

func (b *s3Bucket) Delete(ctx context.Context, key string) error {
	response, err := b.do(ctx, s3Request{method: http.MethodDelete, key: key})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return response.Body.Close()
}

type s3Page struct {
	Keys      []string `xml:"Contents>Key"`
	NextToken string   `xml:"NextContinuationToken"`
}

func (b *s3Bucket) List(ctx context.Context, prefix string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		query := url.Values{"list-type": {"2"}, "prefix": {b.keyPrefix + prefix}}
		for {
			page, err := b.listPage(ctx, query)
			if err != nil {
				yield("", err)
				return
			}
			for _, key := range page.Keys {
				if !yield(strings.TrimPrefix(key, b.keyPrefix), nil) {
					return
				}
			}
			if page.NextToken == "" || page.NextToken == query.Get("continuation-token") {
				return
			}
			query.Set("continuation-token", page.NextToken)
		}
	}
}

func (b *s3Bucket) listPage(ctx context.Context, query url.Values) (page s3Page, err error) {
	response, err := b.do(ctx, s3Request{method: http.MethodGet, query: query})
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	err = xml.NewDecoder(io.LimitReader(response.Body, maxS3AnswerBytes)).Decode(&page)
	return page, err
}

func (b *s3Bucket) Close() error {
	b.http.CloseIdleConnections()
	return nil
}

// do returns only a successful response. Every request may be repeated, because none depends on what is stored.
func (b *s3Bucket) do(ctx context.Context, request s3Request) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		response, err := b.send(ctx, request)
		refusal, refused := errors.AsType[*s3Error](err)
		if err == nil || attempt == s3Attempts || refused && !refusal.temporary() {
			return response, err
		}
		if pause.For(ctx, rand.N(s3Backoff<<attempt)) != nil {
			return nil, err
		}
	}
}

func (b *s3Bucket) send(ctx context.Context, request s3Request) (*http.Response, error) {
	signed, err := b.sign(ctx, request)
	if err != nil {
		return nil, err
	}
	response, err := b.http.Do(signed)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	refusal := &s3Error{status: response.StatusCode}
	_ = xml.NewDecoder(io.LimitReader(response.Body, maxS3AnswerBytes)).Decode(refusal) // The status is enough.
	return nil, refusal
}

func (b *s3Bucket) sign(ctx context.Context, request s3Request) (*http.Request, error) {
	keys, err := b.credentials.GetWithContext(&credentials.CredContext{Client: b.http, Context: ctx})
	if err != nil {
		// Not wrapped: a token file that is missing must not pass for a stored file that is.
		return nil, errors.New("find AWS credentials: " + err.Error())
	}
	address := b.address
	if request.key != "" {
		address.Path += "/" + b.keyPrefix + request.key
	} else if address.Path == "" {
		address.Path = "/"
	}
	address.RawPath = s3utils.EncodePath(address.Path)
	address.RawQuery = s3utils.QueryEncode(request.query)
	unsigned, err := http.NewRequestWithContext(ctx, request.method, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if request.header != nil {
		unsigned.Header = request.header.Clone()
	}
	hash := sha256.New()
	if body := request.body; body != nil && body.Size() > 0 {
		if _, err := io.Copy(hash, io.NewSectionReader(body, 0, body.Size())); err != nil {
			return nil, err
		}
		unsigned.ContentLength = body.Size()
		unsigned.Body = io.NopCloser(io.NewSectionReader(body, 0, body.Size()))
	}
	unsigned.Header.Set("X-Amz-Content-Sha256", hex.EncodeToString(hash.Sum(nil)))
	return signer.SignV4(*unsigned, keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken, b.region), nil
}
