package operating_test

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func unconfigured() []string {
	return []string{"TOOLBOOTH_DATABASE_URL=", "TOOLBOOTH_OPERATOR_KEY=", "TOOLBOOTH_SECRET_KEY="}
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func writeFile(t *testing.T, content []byte, path ...string) string {
	t.Helper()
	if err := os.WriteFile(filepath.Join(path...), content, 0o600); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(path...)
}

func execute(t *testing.T, databaseURL, sql string) error {
	t.Helper()
	db, err := postgres.Open(t.Context(), databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	_, err = db.Exec(t.Context(), sql)
	return err
}

func TestABackupOfARunningServerRestoresElsewhere(t *testing.T) {
	t.Parallel()
	original := newInstallation(t, unconfigured()...)
	file := filepath.Join(t.TempDir(), "last night's.zip")
	e2e.WantPhrases(t, original.Node.Prints(t, "", "backup", file), "stored files: 1", "holds the keys")
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is %v, %v", info.Mode(), err)
	}
	wantRefusal(t, original.Node, "already exists", "backup", file)
	wantRefusal(t, original.Node, "in use", "restore", file)
	original.wantBillingAt(original.Node)
	original.Stop()
	wantRefusal(t, original.Node, "already has tables", "restore", file)

	restored := e2e.New(t, e2e.Options{Env: unconfigured()})
	wantRefusal(t, restored, "found no database", "backup", file+"2")
	whole := readFile(t, file)
	flipped := bytes.Clone(whole)
	flipped[len(flipped)/2] ^= 1
	for _, damaged := range [][]byte{whole[:len(whole)/2], flipped, []byte("not a backup")} {
		wantRefusal(t, restored, "nothing was changed", "restore", writeFile(t, damaged, t.TempDir(), "damaged.zip"))
	}
	if left, err := os.ReadDir(restored.DataDir); len(left) > 0 || err != nil {
		t.Errorf("the refusals left %v, %v", left, err)
	}

	e2e.WantPhrases(t, restored.Prints(t, "", "restore", file), "its ledger adds up")
	restored.Start()
	original.wantAllOfItAt(restored)
	original.wantBillingAt(restored)
	if !bytes.Equal(readFile(t, original.DataDir, "operator.key"), readFile(t, restored.DataDir, "operator.key")) {
		t.Error("the operator key changed")
	}
}

func TestABackupWithoutItsSecretKeyOrWithAWrongLedgerSaysSo(t *testing.T) {
	t.Parallel()
	original := newInstallation(t)
	good, bad := filepath.Join(t.TempDir(), "good.zip"), filepath.Join(t.TempDir(), "bad.zip")
	e2e.WantPhrases(t, original.Node.Prints(t, "", "backup", good), "does not hold TOOLBOOTH_SECRET_KEY")
	if bytes.Contains(readFile(t, good), []byte(e2e.SecretKey)) {
		t.Error("the backup holds the secret key")
	}
	if err := execute(t, original.Setting("TOOLBOOTH_DATABASE_URL"),
		`UPDATE budgets SET balance_usd = balance_usd + 1 WHERE kind = 'account'`); err != nil {
		t.Fatal(err)
	}
	original.Node.Prints(t, "", "backup", bad)
	wantRefusal(t, e2e.New(t, e2e.Options{}), "its ledger does not add up", "restore", bad)

	restored := e2e.New(t, e2e.Options{})
	wantRefusal(t, restored, "set the same one here", "restore", good, "--secret-key=")
	restored.Prints(t, "", "restore", good)
	restored.Start()
	original.wantAllOfItAt(restored)
}

func TestMovingToAnExternalPostgreSQL(t *testing.T) {
	t.Parallel()
	i := newInstallation(t, unconfigured()...)
	wantRefusal(t, i.Node, "set TOOLBOOTH_DATABASE_URL", "move-database")
	external := databaseOfAPlainRole(t)
	i.Env = append(i.Env, "TOOLBOOTH_DATABASE_URL="+external)
	wantRefusal(t, i.Node, "stop it first", "move-database")
	i.Stop()
	e2e.WantPhrases(t, i.Node.Prints(t, "", "move-database"), "its ledger adds up")
	wantRefusal(t, i.Node, "already has tables", "move-database")

	if err := os.RemoveAll(filepath.Join(i.DataDir, "postgres")); err != nil {
		t.Fatal(err)
	}
	i.Start()
	i.wantAllOfItAt(i.Node)
	i.wantBillingAt(i.Node)
	if execute(t, external, `DELETE FROM ledger_entries`) == nil {
		t.Error("the copied ledger is no longer append-only")
	}
}

// databaseOfAPlainRole is as a hosted PostgreSQL gives one: its owner is no superuser.
func databaseOfAPlainRole(t *testing.T) string {
	address, err := url.Parse(testenv.Database(t))
	if err != nil {
		t.Fatal(err)
	}
	name := address.Path[1:]
	if err := execute(t, address.String(), `CREATE ROLE `+name+` LOGIN; ALTER DATABASE `+name+` OWNER TO `+name); err != nil {
		t.Fatal(err)
	}
	address.User = url.UserPassword(name, "p@ss word")
	return address.String() + "&pool_max_conns=8"
}
