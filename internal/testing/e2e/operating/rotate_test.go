package operating_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

func TestRotatingAGeneratedSecretKey(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, "TOOLBOOTH_SECRET_KEY=")
	first := readFile(t, i.DataDir, "secret.key")
	said := i.Node.Prints(t, "", "rotate-secret-key")
	second := readFile(t, i.DataDir, "secret.key")
	if bytes.Equal(first, second) || strings.Contains(said, string(bytes.TrimSpace(second))) {
		t.Fatalf("the key is the same, or was printed: %s", said)
	}
	i.wantAllOfItAt(i.Node)
	i.Stop()

	// As if it had been interrupted after its commit, and before it moved the file.
	writeFile(t, first, i.DataDir, "secret.key")
	writeFile(t, second, i.DataDir, "secret.key.next")
	wantNoStart(t, i.Node, "TOOLBOOTH_SECRET_KEY is not the one")
	i.Node.Prints(t, "", "rotate-secret-key")
	i.Start()
	i.wantAllOfItAt(i.Node)
}

func TestRotatingAGivenSecretKey(t *testing.T) {
	t.Parallel()
	const newKey = "another-secret-key-for-tests-0123456789"
	i := newInstallation(t)
	wantRefusal(t, i.Node, "set TOOLBOOTH_NEW_SECRET_KEY", "rotate-secret-key")
	wantRefusal(t, i.Node, "shorter than 32", "rotate-secret-key", "--new-secret-key=short")
	wantRefusal(t, i.Node, "is the present key", "rotate-secret-key", "--new-secret-key="+e2e.SecretKey)
	i.Env = append(i.Env, "TOOLBOOTH_NEW_SECRET_KEY="+newKey)
	wantRefusal(t, i.Node, "is not the one", "rotate-secret-key", "--secret-key=a-wrong-secret-key-for-tests-0123456789")
	wantRefusal(t, e2e.New(t, e2e.Options{}), "no server has used this database", "rotate-secret-key", "--new-secret-key="+newKey)

	i.Node.Prints(t, "", "rotate-secret-key")
	i.Stop()
	wantNoStart(t, i.Node, "TOOLBOOTH_SECRET_KEY is not the one")
	i.Env = append(i.Env, "TOOLBOOTH_SECRET_KEY="+newKey)
	i.Start()
	i.wantAllOfItAt(i.Node)
}
