package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/api/usd"
)

const (
	// These guard nothing but a scratch database on loopback.
	operatorKey = "bench-operator-key-bench-operator-key"
	secretKey   = "bench-secret-key-bench-secret-key"
)

var callPrice = usd.Must("0.0001")

// setup is one way to run Toolbooth.
type setup struct {
	name string
	// binary is empty for the one that is being measured.
	binary   string
	redis    bool
	accounts int
	// history is how many runs the database holds before the load.
	history int
	rules   bool
	// pair adds a second node, which takes every other connection.
	pair     bool
	distance time.Duration
}

// installation is the binary on a database of its own, with the echo server registered and priced.
type installation struct {
	setup
	url, databaseURL string
	// server is the echo server's name there, which is new at each measurement.
	server     string
	calls      *target
	accountIDs []uuid.UUID
}

func (r *rig) install(ctx context.Context, s setup) (*installation, error) {
	i := &installation{setup: s, server: fmt.Sprintf("bench%d", time.Now().UnixMilli())}
	i.calls = &target{name: "toolbooth " + s.name, tool: echoTool, keys: make([]string, s.accounts)}
	if err := r.startNodes(ctx, i); err != nil {
		return nil, err
	}
	if err := i.register(r.echoURL); err != nil {
		return nil, err
	}
	i.accountIDs = make([]uuid.UUID, s.accounts)
	var accounts errgroup.Group
	accounts.SetLimit(8)
	for n := range i.calls.keys {
		accounts.Go(func() (err error) {
			i.accountIDs[n], i.calls.keys[n], err = i.openAccount()
			return err
		})
	}
	if err := accounts.Wait(); err != nil {
		return nil, err
	}
	if s.rules {
		if err := i.addRules(); err != nil {
			return nil, err
		}
	}
	// An active account has called before.
	for i.calls.sent.Load() < int64(s.accounts) {
		warm, err := load(i.calls, 32, 200*time.Millisecond)
		if err := errors.Join(err, warm.describeFailures(i.calls)); err != nil {
			return nil, err
		}
	}
	if s.history == 0 {
		return i, nil
	}
	return i, i.preload(ctx)
}

func (r *rig) startNodes(ctx context.Context, i *installation) (err error) {
	if i.databaseURL, err = r.database(ctx, i.setup); err != nil {
		return err
	}
	reached := i.databaseURL
	if i.distance > 0 {
		if reached, err = atDistance(reached, i.distance); err != nil {
			return err
		}
	}
	flags := []string{"--database-url", reached}
	if r.Retention > 0 {
		flags = append(flags, "--retention", r.Retention.String())
	}
	if i.redis {
		redisURL, err := r.startRedis()
		if err != nil {
			return err
		}
		flags = append(flags, "--redis-url", redisURL)
	}
	if i.pair {
		if _, err = r.startNode(i, i.name+"-second", flags); err != nil {
			return err
		}
		i.calls.secondHost = strings.TrimPrefix(i.url, "http://")
	}
	i.calls.pid, err = r.startNode(i, i.name, flags)
	return err
}

// startNode makes the new node the one at the installation's URL.
func (r *rig) startNode(i *installation, name string, flags []string) (pid int, _ error) {
	addr, err := freeAddr()
	if err != nil {
		return 0, err
	}
	i.url = "http://" + addr
	cmd := exec.Command(cmp.Or(i.binary, r.Binary), "serve", "--addr", addr,
		"--data-dir", filepath.Join(r.dir, i.name), "--operator-key", operatorKey, "--secret-key", secretKey)
	cmd.Args = append(cmd.Args, flags...)
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "TOOLBOOTH_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	return r.start(name, cmd, func() error { return i.api(http.MethodGet, "/readyz", nil, nil) })
}

// database is new at each measurement, unless it keeps a history.
func (r *rig) database(ctx context.Context, s setup) (string, error) {
	conn, err := pgx.Connect(ctx, r.postgres.URL())
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	var exists bool
	if s.history == 0 {
		_, err = conn.Exec(ctx, "DROP DATABASE IF EXISTS "+s.name)
	} else {
		err = conn.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_database WHERE datname = $1)`, s.name).Scan(&exists)
	}
	if err == nil && !exists {
		_, err = conn.Exec(ctx, "CREATE DATABASE "+s.name)
	}
	address, _ := url.Parse(r.postgres.URL())
	address.Path = "/" + s.name
	return address.String(), err
}

// created holds what we need of any new object.
type created struct{ ID, Key string }

func (i *installation) register(echoURL string) error {
	var server created
	err := i.api(http.MethodPost, "/v1/servers", struct {
		Name  string        `json:"name"`
		URL   string        `json:"url"`
		Price billing.Price `json:"price"`
	}{i.server, echoURL, billing.Price{PerCall: callPrice}}, &server)
	i.calls.url = i.url + "/v1/mcp/" + server.ID
	return err
}

// openAccount makes an account that has no cap and no rate limit, and its key.
func (i *installation) openAccount() (uuid.UUID, string, error) {
	var account, key created
	err := i.api(http.MethodPost, "/v1/accounts",
		json.RawMessage(`{"name": "bench", "max_concurrent_runs": 0, "rate_limit_per_minute": 0}`), &account)
	if err == nil {
		err = i.api(http.MethodPost, "/v1/accounts/"+account.ID+"/credits", json.RawMessage(`{"amount_usd": 1000000}`), nil)
	}
	if err == nil {
		err = i.api(http.MethodPost, "/v1/keys", json.RawMessage(`{"name": "bench", "account_id": "`+account.ID+`"}`), &key)
	}
	id, _ := ids.Parse(account.ID, ids.Account)
	return id, key.Key, err
}

func (i *installation) listing() *target {
	return &target{name: "toolbooth tools/list", url: i.url + "/mcp", tool: "run_tool", lists: true, keys: i.calls.keys, pid: i.calls.pid}
}
