package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/internal/app"
	"github.com/toolbooth/toolbooth/internal/identity"
	"github.com/toolbooth/toolbooth/internal/network/httpx"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/rawjson"
)

// Client has the flags of every command that calls the REST API.
type Client struct {
	URL    string `env:"TOOLBOOTH_URL" group:"Connection" help:"The server. Default: the local one."`
	APIKey string `env:"TOOLBOOTH_API_KEY" group:"Connection" help:"Default: the local server's operator key."`
	JSON   bool   `group:"Connection" help:"Print the API's answer as JSON."`
}

// A call waits at most 280 s for a run; verifying a large ledger takes longer.
var httpClient = &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ResponseHeaderTimeout: 30 * time.Minute}}

func (c *Client) base() string {
	return strings.TrimRight(cmp.Or(c.URL, app.LocalURL(cmp.Or(os.Getenv("TOOLBOOTH_ADDR"), "127.0.0.1:8080"))), "/")
}

// key reads the operator key only for a server on this machine, so that it is never sent elsewhere.
func (c *Client) key() string {
	server, err := url.Parse(c.base())
	if c.APIKey != "" || err != nil || c.URL != "" && !isLoopback(server.Hostname()) {
		return c.APIKey
	}
	dir, _ := app.Storage{DataDir: os.Getenv("TOOLBOOTH_DATA_DIR")}.Dir()
	key, _ := app.OperatorKeyFile.Read(os.Getenv(app.OperatorKeyFile.Setting), dir)
	return key
}

func isLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// open sends a request such as "GET /v1/keys" with body as JSON, unless it is nil. A refusal is a fault.Error.
func (c *Client) open(ctx context.Context, route string, body any) (io.ReadCloser, error) {
	method, path, _ := strings.Cut(route, " ")
	var payload []byte
	var err error
	if body != nil {
		if payload, err = rawjson.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base()+path, bytes.NewReader(payload))
	if err != nil || request.URL.Host == "" {
		return nil, fmt.Errorf("TOOLBOOTH_URL is %q; give a URL such as http://127.0.0.1:8080", c.URL)
	}
	request.Header.Set("Content-Type", "application/json")
	if key := c.key(); key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach Toolbooth at %s; start it with `toolbooth serve`, or set TOOLBOOTH_URL: %w",
			c.base(), errors.Unwrap(err))
	}
	if response.StatusCode < http.StatusBadRequest {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	var refusal httpx.ErrorBody
	if json.NewDecoder(response.Body).Decode(&refusal) != nil || refusal.Error == nil {
		return nil, fmt.Errorf("%s answered %s, and not as Toolbooth does; check TOOLBOOTH_URL", c.base(), response.Status)
	}
	startsRun := strings.HasSuffix(request.URL.Path, "/run") // The operator key runs no tools.
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return nil, fmt.Errorf("%w This command takes its key from TOOLBOOTH_API_KEY.", refusal.Error)
	case response.StatusCode == http.StatusForbidden && c.APIKey != "" && !startsRun:
		return nil, fmt.Errorf("%w Without TOOLBOOTH_API_KEY, this command uses the local server's operator key.", refusal.Error)
	}
	return nil, refusal.Error
}

// request is open for an answer in JSON.
func (c *Client) request(ctx context.Context, route string, body, answer any) error {
	stream, err := c.open(ctx, route, body)
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	if err := json.NewDecoder(stream).Decode(answer); err != nil {
		return fmt.Errorf("read the answer of %s: %w", c.base(), err)
	}
	return nil
}

// fetch is request that returns the answer.
func fetch[Answer any](ctx context.Context, c *Client, route string, body any) (answer Answer, err error) {
	err = c.request(ctx, route, body, &answer)
	return answer, err
}

// call fetches and prints an answer: as it came under --json, and else through show.
func call[Answer any](ctx context.Context, c *Client, route string, body any, show func(Answer)) error {
	raw, err := fetch[json.RawMessage](ctx, c, route, body)
	if err != nil {
		return err
	}
	_, err = present(c, raw, show)
	return err
}

func present[Answer any](c *Client, raw json.RawMessage, show func(Answer)) (answer Answer, err error) {
	if err := json.Unmarshal(raw, &answer); err != nil {
		return answer, err
	}
	if c.JSON {
		fmt.Println(string(raw))
	} else {
		show(answer)
	}
	return answer, nil
}

// printAs is call for an answer that the command has put together itself.
func printAs[Answer any](c *Client, answer Answer, show func(Answer)) error {
	raw, err := rawjson.Marshal(answer)
	if err == nil {
		_, err = present(c, raw, show)
	}
	return err
}

// list follows a list's cursors for at most limit items, and prints them as one page.
func list[Item any](ctx context.Context, c *Client, path string, query url.Values, limit int, show func([]Item)) error {
	all := ops.List[json.RawMessage]{Data: []json.RawMessage{}}
	for len(all.Data) < limit {
		query.Set("limit", fmt.Sprint(min(limit-len(all.Data), 1000)))
		page, err := fetch[ops.List[json.RawMessage]](ctx, c, "GET "+path+"?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		all.Data = append(all.Data, page.Data...)
		all.NextCursor = page.NextCursor
		if page.NextCursor == nil {
			break
		}
		query.Set("cursor", *page.NextCursor)
	}
	raw, err := rawjson.Marshal(all)
	if err == nil {
		_, err = present(c, raw, func(page ops.List[Item]) { show(page.Data) })
	}
	if all.NextCursor != nil && !c.JSON {
		fmt.Fprintln(os.Stderr, "There are more: raise --limit.")
	}
	return err
}

// account is the one that was named or, when the operator names none and there is only one, that one.
func (c *Client) account(ctx context.Context, named string) string {
	if named != "" {
		return named
	}
	if page, err := fetch[ops.List[identity.Account]](ctx, c, "GET /v1/accounts?limit=2", nil); err == nil && len(page.Data) == 1 {
		return page.Data[0].ID
	}
	return ""
}

// AccountClient is a Client for commands about one account.
type AccountClient struct {
	Client
	Account string `help:"A name or id. For the operator, when there are several accounts."`
}

func (c *AccountClient) query(ctx context.Context) url.Values {
	return url.Values{"account_id": {c.account(ctx, c.Account)}}
}
