package files

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/store/keyring"
)

func newStore(t testing.TB, blobURL string) *Store {
	t.Helper()
	keys, err := keyring.New([]byte(strings.Repeat("k", 32)))
	if err != nil {
		t.Fatal(err)
	}
	store, err := New(Config{BlobURL: blobURL, Dir: t.TempDir(), PublicURL: "https://booth.test/", Keys: keys})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func put(t testing.TB, store *Store, name, contentType, content string) File {
	t.Helper()
	file, err := store.Put(t.Context(), name, contentType, strings.NewReader(content))
	if err != nil {
		t.Fatal(err, errors.Unwrap(err))
	}
	return file
}

func get(store *Store, link string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	store.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, link, nil))
	return reply
}

// s3StandIn keeps objects of the bucket "art" for the key id AKID.
func s3StandIn(t *testing.T) string {
	var mutex sync.Mutex
	objects := map[string]string{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		name := strings.TrimPrefix(r.URL.Path, "/art/")
		content, found := objects[name]
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "Credential=AKID/"):
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Query().Has("list-type"):
			type object struct {
				Key, LastModified string
				Size              int
			}
			var list struct {
				XMLName  xml.Name `xml:"ListBucketResult"`
				Contents []object
			}
			for _, name := range slices.Sorted(maps.Keys(objects)) {
				list.Contents = append(list.Contents, object{name, "2026-01-01T00:00:00Z", len(objects[name])})
			}
			_ = xml.NewEncoder(w).Encode(list)
		case r.Method == http.MethodPut:
			body, _ := io.ReadAll(r.Body)
			objects[name] = string(body)
		case !found:
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		case r.Method == http.MethodDelete:
			delete(objects, name)
		default:
			http.ServeContent(w, r, "", time.Now(), strings.NewReader(content))
		}
	}))
	t.Cleanup(server.Close)
	return "s3://AKID:se%2Fcret@art/booth?endpoint=" + server.URL
}

func TestAnyNodeServesAFileUntilItIsSwept(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "PERSONAL")
	for name, blobURL := range map[string]string{"folder": "file://" + t.TempDir() + "/new", "s3": s3StandIn(t)} {
		t.Run(name, func(t *testing.T) {
			writer, reader := newStore(t, blobURL), newStore(t, blobURL)
			old := put(t, writer, "a.txt", "", "old")
			if reply := get(reader, writer.Link(old)); reply.Body.String() != "old" || old.Bytes != 3 {
				t.Fatalf("got %d %s for %+v", reply.Code, reply.Body, old)
			}
			time.Sleep(2 * time.Millisecond) // Ids tell time to the millisecond.
			between := time.Now()
			young := put(t, writer, "b.txt", "", "young")

			reader.now = func() time.Time { return between.Add(defaultRetention) }
			if _, err := reader.Open(t.Context(), old.ID); !fault.Is(err, fault.NotFound) {
				t.Errorf("an expired file opened: %v", err)
			}
			if deleted, err := reader.sweep(t.Context(), 10); deleted != 1 || err != nil {
				t.Errorf("swept %d: %v", deleted, err)
			}
			if gone, kept := get(writer, writer.Link(old)), get(writer, writer.Link(young)); gone.Code != 404 ||
				kept.Body.String() != "young" {
				t.Errorf("after sweeping: old %d, young %s", gone.Code, kept.Body)
			}
		})
	}
}

func TestSweepIsBoundedAndAFailedPutLeavesNothing(t *testing.T) {
	store := newStore(t, "")
	for range 3 {
		put(t, store, "a", "", "a")
	}
	if _, err := store.Put(t.Context(), "b", "text/plain",
		io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))); err == nil {
		t.Error("half a file was stored")
	}
	store.now = func() time.Time { return time.Now().Add(defaultRetention + time.Minute) }
	for _, want := range []int{2, 1, 0} {
		if deleted, err := store.sweep(t.Context(), 2); deleted != want || err != nil {
			t.Errorf("swept %d, want %d: %v", deleted, want, err)
		}
	}
}

// fullBucket can still be read.
type fullBucket struct{ Bucket }

func (fullBucket) Put(context.Context, string, string, io.Reader) (int64, error) {
	return 0, syscall.ENOSPC
}

func TestAStoreThatCannotWriteIsUnavailable(t *testing.T) {
	store := newStore(t, "")
	original := put(t, store, "a", "", "a")
	store.bucket = fullBucket{store.bucket}
	_, putErr := store.Put(t.Context(), "b", "", strings.NewReader("b"))
	_, _, variantErr := store.Variant(t.Context(), uuid.Nil, original, func(content []byte) ([]byte, error) { return content, nil })
	if !fault.Is(putErr, fault.Unavailable) || !fault.Is(variantErr, fault.Unavailable) {
		t.Errorf("a file gave %v, and a variant %v", putErr, variantErr)
	}
}

func TestOnlyBitmapsAreShown(t *testing.T) {
	store := newStore(t, "")
	for _, c := range []struct{ name, contentType, wantType, wantDisposition string }{
		{"cat.png", "image/png", "image/png", "inline; filename=cat.png"},
		{"../../page.html", "text/html", "application/octet-stream", "attachment; filename=page.html"},
		{"it's \"$(x)\"\r\n.svg", "image/svg+xml", "application/octet-stream", "attachment; filename=it_s____x____.svg"},
		{"résumé.pdf", "", "application/octet-stream", "attachment; filename*=utf-8''r%C3%A9sum%C3%A9.pdf"},
		{"..", "", "application/octet-stream", "attachment; filename=file"},
	} {
		header := get(store, store.Link(put(t, store, c.name, c.contentType, "<script>"))).Header()
		if header.Get("Content-Type") != c.wantType || header.Get("Content-Disposition") != c.wantDisposition ||
			header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%q: %v", c.name, header)
		}
	}
}

func TestLinkExpires(t *testing.T) {
	store := newStore(t, "")
	link := store.Link(put(t, store, "a", "", "a"))
	store.now = func() time.Time { return time.Now().Add(linkLifetime + time.Minute) }
	if reply := get(store, link); reply.Code != 403 || !strings.Contains(reply.Body.String(), "expired") {
		t.Errorf("got %d %s", reply.Code, reply.Body)
	}
}

func TestBadBlobURLIsExplainedWithoutItsSecret(t *testing.T) {
	for blobURL, want := range map[string]string{
		"gs://bucket": "must be file://", "file://data/files": "must be file://", "s3://id:hunter/2@bucket": "URL-encoded",
		"s3://bucket": "no credentials", "s3://id:hunter2@bucket?regoin=x": `"regoin"`,
	} {
		_, err := New(Config{BlobURL: blobURL})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: %v", blobURL, err)
		}
	}
}

// Whatever Verify accepts is the one link that was signed.
func FuzzVerify(f *testing.F) {
	store := newStore(f, "")
	store.now = func() time.Time { return time.Unix(1_800_000_000, 0) }
	file := File{ID: [16]byte{1}, Name: "é.png"}
	signed := store.Link(file)
	for _, seed := range []string{
		signed, signed + "A", signed[:len(signed)-1], Route, Route + "file_/?token=.",
		strings.Replace(signed, ".png", ".html", 1), strings.Replace(signed, "file_01", "file_02", 1),
		strings.Replace(signed, "=18", "=19", 1),
	} {
		f.Add(seed)
	}
	_, token, _ := strings.Cut(signed, "?token=")
	f.Fuzz(func(t *testing.T, text string) {
		link, err := url.Parse(text)
		if err != nil {
			return
		}
		id, name, err := store.Verify(link)
		if err == nil && (id != file.ID || name != file.Name || link.Query().Get("token") != token) || err != nil && text == signed {
			t.Errorf("%q gave %s %q %v", text, id, name, err)
		}
	})
}
