package files

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/url"
	"strings"
)

// Bucket is a folder or an S3 bucket. It is safe for concurrent use.
type Bucket interface {
	// Put stores the whole content or nothing. An empty contentType is sniffed.
	Put(ctx context.Context, key, contentType string, content io.Reader) (size int64, err error)
	// Open fails with fs.ErrNotExist if there is no such key.
	Open(ctx context.Context, key string) (*Reader, error)
	// Delete succeeds if there is no such key.
	Delete(ctx context.Context, key string) error
	// List yields the keys with the prefix, in order. It ends after an error.
	List(ctx context.Context, prefix string) iter.Seq2[string, error]
	Close() error
}

// Reader is an open file. The caller closes it.
type Reader struct {
	io.ReadSeekCloser
	size        int64
	contentType string
}

// Size is the file's length in bytes.
func (r *Reader) Size() int64 { return r.size }

// ContentType is the one that the file was stored with.
func (r *Reader) ContentType() string { return r.contentType }

// Errors never quote the setting: it may hold a secret.
var errBlobURL = errors.New(
	"TOOLBOOTH_BLOB_URL must be file:///some/folder or s3://KEY_ID:SECRET@bucket?region=REGION, with the secret URL-encoded")

// OpenBucket opens what TOOLBOOTH_BLOB_URL names, or dir when that is empty.
func OpenBucket(blobURL, dir string) (Bucket, error) {
	blobURL = strings.TrimSpace(blobURL)
	if blobURL == "" {
		return openFolder(dir, nil)
	}
	address, err := url.Parse(blobURL)
	switch {
	case err != nil:
		return nil, errBlobURL
	case address.Scheme == "file" && address.Host == ".":
		return openFolder("."+address.Path, address.Query())
	case address.Scheme == "file" && (address.Host == "" || address.Host == "localhost"):
		return openFolder(address.Path, address.Query())
	case address.Scheme == "s3" && address.Host != "":
		return openS3(address)
	}
	return nil, errBlobURL
}
