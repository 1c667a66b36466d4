package operating_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7/pkg/signer"

	"github.com/toolbooth/toolbooth/internal/isolation/tether"
	"github.com/toolbooth/toolbooth/internal/store/files"
	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

const s3Secret = "se/cret+of=s3"

// seaweed is a SeaweedFS server that has the bucket "art".
type seaweed struct{ endpoint string }

func startSeaweed(t *testing.T) seaweed {
	if os.Getenv("TOOLBOOTH_TEST_S3") == "" {
		t.Skip("`make test-s3` runs this")
	}
	program, err := exec.LookPath("weed")
	if err != nil {
		t.Fatal("SeaweedFS's weed is not installed: `make test-s3` installs it")
	}
	dir, address := testenv.TempDir(t), testenv.FreeAddr(t)
	identities := fmt.Appendf(nil, `{"identities":[{"name":"booth","actions":["Admin","Read","Write","List"],
		"credentials":[{"accessKey":"booth","secretKey":%q}]}]}`, s3Secret)
	port := func(address string) string {
		_, port, _ := net.SplitHostPort(address)
		return port
	}
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64",
		"-volume.max=32", "-volume.minFreeSpace=0", "-filer.localSocket=" + filepath.Join(dir, "filer.sock"),
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.port=" + port(address), "-s3.port.iceberg=0",
		"-s3.localSocket=" + filepath.Join(dir, "s3.sock"), "-s3.config=" + writeFile(t, identities, dir, "s3.json"),
	}
	for _, flag := range strings.Fields(
		"master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc") {
		number := port(testenv.FreeAddr(t))
		args = append(args, "-"+flag+"="+number)
		// SeaweedFS puts a socket for each gRPC port in /tmp, whatever TMPDIR says.
		service, _, _ := strings.Cut(flag, ".")
		t.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + service + "-grpc-" + number + ".sock") })
	}
	command := exec.Command(program, args...)
	command.Dir = dir
	command.Env = []string{"HOME=" + dir, "TMPDIR=" + dir}
	process, err := tether.Start(command, syscall.SIGKILL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		process.Signal(syscall.SIGKILL)
		<-process.Done()
	})
	server := seaweed{endpoint: "http://" + address}
	testenv.Eventually(t, "SeaweedFS makes a bucket", server.makeBucket)
	bucket := server.open(t, "ready")
	testenv.Eventually(t, "SeaweedFS stores a file", func() bool {
		_, err := bucket.Put(t.Context(), "ready", "", strings.NewReader("ready"))
		return err == nil
	})
	return server
}

func (s seaweed) makeBucket() bool {
	request, _ := http.NewRequest(http.MethodPut, s.endpoint+"/art", nil)
	request.Header.Set("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD")
	response, err := http.DefaultClient.Do(signer.SignV4(*request, "booth", s3Secret, "", "us-east-1"))
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func (s seaweed) blobURL(folder string) string {
	address := url.URL{Scheme: "s3", User: url.UserPassword("booth", s3Secret), Host: "art", Path: "/" + folder}
	return address.String() + "?endpoint=" + s.endpoint
}

func (s seaweed) open(t *testing.T, folder string) files.Bucket {
	return openBucket(t, s.blobURL(folder))
}

func openBucket(t *testing.T, blobURL string) files.Bucket {
	bucket, err := files.OpenBucket(blobURL, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = bucket.Close() })
	return bucket
}

func TestS3(t *testing.T) {
	server := startSeaweed(t)
	t.Run("files of any size come back whole or by range", server.roundTrip)
	t.Run("a listing runs over several pages", server.listing)
	t.Run("a wrong key or bucket is not a missing file", server.refusals)
	t.Run("a backup moves files between folders of a bucket", server.backup)
}

func (s seaweed) roundTrip(t *testing.T) {
	bucket := s.open(t, "Grüße & more/a+b c")
	for _, content := range []string{"", "<html>short", "<html>" + strings.Repeat("0123456789", 2<<20)} {
		if size, err := bucket.Put(t.Context(), "file_a", "", strings.NewReader(content)); err != nil || size != int64(len(content)) {
			t.Fatalf("stored %d of %d bytes: %v", size, len(content), err)
		}
		file, err := bucket.Open(t.Context(), "file_a")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(file); err != nil || string(got) != content {
			t.Errorf("read %d of %d bytes: %v", len(got), len(content), err)
		}
		if content != "" {
			request, reply := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
			request.Header.Set("Range", "bytes=7-9")
			http.ServeContent(reply, request, "", time.Time{}, file)
			if reply.Body.String() != content[7:10] || file.ContentType() != "text/html; charset=utf-8" {
				t.Errorf("the range is %q, of %s", reply.Body, file.ContentType())
			}
		}
		if err := errors.Join(file.Close(), bucket.Delete(t.Context(), "file_a"), bucket.Delete(t.Context(), "file_a")); err != nil {
			t.Error(err)
		}
		if _, err := bucket.Open(t.Context(), "file_a"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a deleted file gives %v", err)
		}
	}
}

func (s seaweed) listing(t *testing.T) {
	bucket := s.open(t, "many & more")
	var want, got []string
	for i := range 1003 {
		want = append(want, fmt.Sprintf("file_%04d", i))
	}
	for _, key := range append([]string{"other"}, want...) {
		if _, err := bucket.Put(t.Context(), key, "", strings.NewReader("")); err != nil {
			t.Fatal(err)
		}
	}
	for key, err := range bucket.List(t.Context(), files.KeyPrefix) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("listed %d keys, want %d in order", len(got), len(want))
	}
}

func (s seaweed) refusals(t *testing.T) {
	for code, blobURL := range map[string]string{
		"SignatureDoesNotMatch": "s3://booth:wrong@art?endpoint=" + s.endpoint,
		"NoSuchBucket":          strings.Replace(s.blobURL(""), "@art", "@absent", 1),
	} {
		_, err := openBucket(t, blobURL).Open(t.Context(), "file_a")
		if errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), code) {
			t.Errorf("got %v, want %s", err, code)
		}
	}
}

func (s seaweed) backup(t *testing.T) {
	original := newInstallation(t, "TOOLBOOTH_BLOB_URL="+s.blobURL("first"))
	original.wantAllOfItAt(original.Node)
	original.Operator(t).Post("/v1/doctor", "").Want(200, `checks.#(name=="File store").status`, "ok")
	original.wantRestoredTo(s.blobURL("second"))
}

// wantRestoredTo backs the installation up with its own binary, and restores it with the current one.
func (i *installation) wantRestoredTo(blobURL string) {
	file := filepath.Join(i.t.TempDir(), "backup.zip")
	e2e.WantPhrases(i.t, i.Node.Prints(i.t, "", "backup", file), "stored files: 1")
	restored := e2e.New(i.t, e2e.Options{Env: []string{"TOOLBOOTH_BLOB_URL=" + blobURL}})
	restored.Prints(i.t, "", "restore", file)
	restored.Start()
	i.wantAllOfItAt(restored)
}

func TestS3AndDiskFilesOfAnEarlierReleaseOpen(t *testing.T) {
	server := startSeaweed(t)
	release := os.Getenv("TOOLBOOTH_TEST_RELEASE_BINARY")
	if release == "" {
		t.Fatal("TOOLBOOTH_TEST_RELEASE_BINARY names no earlier release: `make test-s3` builds one")
	}
	for name, blobURL := range map[string]string{"s3": server.blobURL("Grüße & more/../old"), "disk": "file://" + testenv.TempDir(t)} {
		t.Run(name, func(t *testing.T) {
			// The private database, because a test's own comes with today's migrations.
			i := newInstallationOf(t, release, "TOOLBOOTH_BLOB_URL="+blobURL, "TOOLBOOTH_DATABASE_URL=")
			i.wantRestoredTo(server.blobURL("restored-" + name))
			i.Stop()
			i.Binary = ""
			i.Start()
			i.wantAllOfItAt(i.Node)
		})
	}
}
