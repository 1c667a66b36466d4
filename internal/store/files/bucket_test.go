package files

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func writeFile(t *testing.T, path, content string) string {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAFolderKeepsTheStoredFormat(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "file_01"), "picture")
	writeFile(t, filepath.Join(dir, "file_01.attrs"),
		`{"user.cache_control":"","user.content_type":"image/png","user.metadata":null,"md5":"AA=="}`)
	writeFile(t, filepath.Join(dir, "file_02"), "bare")
	bucket, err := OpenBucket("file://"+dir+"?create_dir=true&no_tmp_dir=1&dir_file_mode=0750", "")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for key, err := range bucket.List(t.Context(), KeyPrefix) {
		if err != nil {
			t.Fatal(err)
		}
		file, err := bucket.Open(t.Context(), key)
		if err != nil {
			t.Fatal(err)
		}
		content, _ := io.ReadAll(file)
		got = append(got, fmt.Sprint(key, " ", file.ContentType(), " ", string(content), file.Close()))
	}
	if want := "[file_01 image/png picture<nil> file_02 application/octet-stream bare<nil>]"; fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
	if _, err := bucket.Put(t.Context(), "../outside", "", strings.NewReader("")); err == nil {
		t.Error("a key led out of the folder")
	}
}

func TestABucketsAddress(t *testing.T) {
	for blobURL, want := range map[string]string{
		"art":                        "https://art.s3.us-east-1.amazonaws.com",
		"my.art?region=eu-west-1":    "https://s3.eu-west-1.amazonaws.com/my.art",
		"art?region=cn-north-1":      "https://art.s3.cn-north-1.amazonaws.com.cn",
		"art?endpoint=https://a/s3/": "https://a/s3/art",

		"art?endpoint=https://a&use_path_style=false":         "https://art.a",
		"art?endpoint=http://[::1]:9000&use_path_style=false": "http://[::1]:9000/art",
	} {
		bucket, err := OpenBucket("s3://id:secret@"+blobURL, "")
		if err != nil {
			t.Fatal(err)
		}
		if got := bucket.(*s3Bucket).address.String(); got != want {
			t.Errorf("%s is at %s, want %s", blobURL, got, want)
		}
	}
}

// Each source must lead to the key id AKID, which alone the stand-in for S3 takes.
func TestAWSCredentialSources(t *testing.T) {
	expires := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	aws := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		action := r.FormValue("Action")
		switch {
		case r.URL.Path == "/container":
			fmt.Fprintf(w, `{"AccessKeyId":"AKID","SecretAccessKey":"s","Token":"t","Expiration":%q}`, expires)
		case r.FormValue("RoleArn") != "arn:art":
			w.WriteHeader(http.StatusBadRequest)
		case strings.Contains(r.Header.Get("Authorization"), "Credential=BASE/") || r.FormValue("WebIdentityToken") == "token":
			fmt.Fprintf(w, `<%[1]sResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><%[1]sResult><Credentials>
				<AccessKeyId>AKID</AccessKeyId><SecretAccessKey>s</SecretAccessKey><Expiration>%s</Expiration>
				</Credentials></%[1]sResult></%[1]sResponse>`, action, expires)
		}
	}))
	defer aws.Close()
	s3, _ := url.Parse(s3StandIn(t))
	dir := t.TempDir()
	config := writeFile(t, filepath.Join(dir, "config"), "[profile role]\nrole_arn = arn:art\nsource_profile = base\n")
	keys := writeFile(t, filepath.Join(dir, "keys"),
		"[base]\naws_access_key_id = BASE\naws_secret_access_key = s\n[art]\naws_access_key_id = AKID\naws_secret_access_key = s\n")
	for name, variables := range map[string]map[string]string{
		"variables":    {"AWS_ACCESS_KEY_ID": "AKID", "AWS_SECRET_ACCESS_KEY": "s"},
		"profile":      {"AWS_PROFILE": "art"},
		"assumed role": {"AWS_PROFILE": "role"},
		"web identity": {"AWS_ROLE_ARN": "arn:art", "AWS_WEB_IDENTITY_TOKEN_FILE": writeFile(t, filepath.Join(dir, "token"), "token")},
		"container":    {"AWS_CONTAINER_CREDENTIALS_FULL_URI": aws.URL + "/container"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, entry := range os.Environ() {
				if inherited, _, _ := strings.Cut(entry, "="); strings.HasPrefix(inherited, "AWS_") {
					t.Setenv(inherited, "")
				}
			}
			t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			t.Setenv("AWS_CONFIG_FILE", config)
			t.Setenv("AWS_SHARED_CREDENTIALS_FILE", keys)
			t.Setenv("AWS_ENDPOINT_URL_STS", aws.URL)
			t.Setenv("AWS_ENDPOINT_URL_S3", s3.Query().Get("endpoint"))
			for variable, value := range variables {
				t.Setenv(variable, value)
			}
			store := newStore(t, "s3://art?credentials=aws")
			if reply := get(store, store.Link(put(t, store, "a", "", name))); reply.Body.String() != name {
				t.Errorf("got %d %s", reply.Code, reply.Body)
			}
		})
	}
}

// deadlineRecorder is a response that takes write deadlines.
type deadlineRecorder struct {
	*httptest.ResponseRecorder
	deadline time.Time
}

func (d *deadlineRecorder) SetWriteDeadline(deadline time.Time) error {
	d.deadline = deadline
	return nil
}

func TestAStalledOrSlowDownloadHasADeadline(t *testing.T) {
	store := newStore(t, "")
	reply := &deadlineRecorder{ResponseRecorder: httptest.NewRecorder()}
	store.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, store.Link(put(t, store, "a", "", "content")), nil))
	if reply.deadline.IsZero() || time.Until(reply.deadline) > stallTimeout {
		t.Errorf("the deadline is %s", reply.deadline)
	}
	slow := &deadlineWriter{ResponseWriter: reply, began: time.Now().Add(-time.Hour), written: 60 * minBytesPerSecond}
	if _, err := slow.Write([]byte("more")); err != nil || reply.deadline.After(time.Now()) {
		t.Errorf("a minute's worth in an hour has until %s: %v", reply.deadline, err)
	}
}
