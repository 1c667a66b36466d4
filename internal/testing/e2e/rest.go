package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/rawjson"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// Caller is somebody with a key, or with none.
type Caller struct {
	Key, KeyID, AccountID string
	t                     testing.TB
	node                  *Node
}

// As calls the node with the key, or without one for "".
func (n *Node) As(t testing.TB, key string) *Caller { return &Caller{Key: key, t: t, node: n} }

// Operator calls the node with the operator key.
func (n *Node) Operator(t testing.TB) *Caller { return n.As(t, OperatorKey) }

// On is the same caller at another node.
func (c *Caller) On(n *Node) *Caller {
	moved := *c
	moved.node = n
	return &moved
}

// Account opens an account with the credit, such as "5", and no rate limit, and returns its default key.
func (n *Node) Account(t testing.TB, credit string) *Caller {
	t.Helper()
	operator := n.Operator(t)
	account := operator.Post("/v1/accounts", `{"name":%.100q,"rate_limit_per_minute":0}`, t.Name())
	operator.AccountID = account.Want(201).Text("id")
	if credit != "0" {
		operator.Post("/v1/accounts/"+operator.AccountID+"/credits", `{"amount_usd":%q}`, credit).Want(201)
	}
	return operator.Sibling(`{"name":"agent"}`)
}

// Sibling has the operator make another key in the caller's account, from the body of keys.create.
func (c *Caller) Sibling(body string, args ...any) *Caller {
	c.t.Helper()
	return c.keyFrom(c.node.Operator(c.t).Post("/v1/keys?account_id="+c.AccountID, body, args...))
}

// Child has the caller make a key.
func (c *Caller) Child(body string, args ...any) *Caller {
	c.t.Helper()
	return c.keyFrom(c.Post("/v1/keys", body, args...))
}

func (c *Caller) keyFrom(made Reply) *Caller {
	c.t.Helper()
	made.Want(201)
	return &Caller{Key: made.Text("key"), KeyID: made.Text("id"), AccountID: made.Text("account_id"), t: c.t, node: c.node}
}

// Get takes a path with its query.
func (c *Caller) Get(path string) Reply {
	c.t.Helper()
	return c.Do(http.MethodGet, path, "")
}

// Post formats the body as fmt.Sprintf does, if there are args. JSON makes an argument of any value.
func (c *Caller) Post(path, body string, args ...any) Reply {
	c.t.Helper()
	return c.Do(http.MethodPost, path, format(body, args))
}

// Patch is like Post.
func (c *Caller) Patch(path, body string, args ...any) Reply {
	c.t.Helper()
	return c.Do(http.MethodPatch, path, format(body, args))
}

// Delete sends no body.
func (c *Caller) Delete(path string) Reply {
	c.t.Helper()
	return c.Do(http.MethodDelete, path, "")
}

func format(body string, args []any) string {
	if len(args) == 0 {
		return body
	}
	return fmt.Sprintf(body, args...)
}

// JSON encodes a value.
func JSON(value any) string {
	encoded, err := rawjson.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// Do sends a request with headers given as name and value, and checks the answer against /openapi.json.
// It may be used from any goroutine: when nothing answers, the test fails and Status is zero.
func (c *Caller) Do(method, path, body string, headers ...string) Reply {
	c.t.Helper()
	reply, err := c.Try(method, path, body, headers...)
	if err != nil {
		c.t.Errorf("%s %s: %v", method, path, err)
	} else if err := c.node.checkAgainstOpenAPI(method, path, reply); err != nil {
		c.t.Errorf("%s %s: the answer does not fit /openapi.json: %v\n%.1000s", method, path, err, reply.Body)
	}
	return reply
}

// Try is Do for a node that may be gone.
func (c *Caller) Try(method, path, body string, headers ...string) (Reply, error) {
	reply := Reply{t: c.t, request: method + " " + path}
	request, err := http.NewRequest(method, c.node.URL+path, strings.NewReader(body))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := httpClient.Do(request)
	if err != nil {
		return reply, err
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	reply.Status = response.StatusCode
	reply.Header = response.Header
	reply.Body = string(content)
	return reply, err
}

// Reply is an HTTP answer.
type Reply struct {
	Status int
	Header http.Header
	Body   string

	t       testing.TB
	request string
}

// Get takes a gjson path, such as data.0.id or data.#.
func (r Reply) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// Text is a string's content, and any other value exactly as it was written.
func (r Reply) Text(path string) string {
	value := r.Get(path)
	if value.Type != gjson.String {
		return value.Raw
	}
	return value.Str
}

// Want stops the test unless the status is that, and each path, in pairs of path and text, has that Text.
func (r Reply) Want(status int, pairs ...string) Reply {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s: status %d, want %d: %.2000s", r.request, r.Status, status, r.Body)
	}
	for i := 0; i < len(pairs); i += 2 {
		if got := r.Text(pairs[i]); got != pairs[i+1] {
			r.t.Fatalf("%s: %s is %q, want %q: %.2000s", r.request, pairs[i], got, pairs[i+1], r.Body)
		}
	}
	return r
}

// WantError is Want for the contract's error, whose message must hold each of the phrases.
func (r Reply) WantError(status int, code string, phrases ...string) Reply {
	r.t.Helper()
	r.Want(status, "error.code", code)
	WantPhrases(r.t, r.Text("error.message"), phrases...)
	return r
}

// WantPhrases stops the test unless the text holds each.
func WantPhrases(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is missing from:\n%.3000s", phrase, text)
		}
	}
}

// WantSpent waits until the key holds nothing, and checks that it has spent exactly that and that the ledger adds up.
func (c *Caller) WantSpent(amount string) {
	c.t.Helper()
	operator := c.node.Operator(c.t)
	var key Reply
	testenv.Eventually(c.t, "the key holds nothing", func() bool {
		key = operator.Get("/v1/keys/" + c.KeyID).Want(200)
		return key.Text("held_usd") == "0"
	})
	key.Want(200, "spent_usd", amount)
	operator.Get("/v1/ledger/verify").Want(200, "ok", "true")
}

// AtOnce makes the calls together, and counts their answers by status.
func AtOnce(count int, call func(i int) Reply) (replies []Reply, statuses map[int]int) {
	replies = make([]Reply, count)
	var calls sync.WaitGroup
	for i := range count {
		calls.Go(func() { replies[i] = call(i) })
	}
	calls.Wait()
	statuses = map[int]int{}
	for _, reply := range replies {
		statuses[reply.Status]++
	}
	return replies, statuses
}

// InBackground makes a call that blocks, and returns a function that waits for its answer.
func InBackground[Answer any](call func() Answer) func() Answer {
	answer := make(chan Answer, 1)
	go func() {
		defer close(answer) // A call that stops its test gives none.
		answer <- call()
	}()
	return func() Answer { return <-answer }
}
