package money

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// shop is a node that sells two tools, each from its own provider: places at $0.00075 a call
// and $0.000238 a result, and leads at $0.10 a result, which cost the operator $0.06.
type shop struct {
	*e2e.Node
	t        *testing.T
	operator *e2e.Caller
	// requests counts what the providers were asked.
	requests atomic.Int64
}

func openShop(t *testing.T, env ...string) *shop {
	t.Helper()
	t.Parallel()
	s := &shop{t: t}
	provider := serve(t, func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		count, _ := strconv.Atoi(r.FormValue("count"))
		fmt.Fprintf(w, "[%s]", strings.TrimSuffix(strings.Repeat(`{"found":true},`, count), ","))
	})
	file := func(id, money string) string {
		return fmt.Sprintf("id: %s\ndescription: Finds %[1]s.\n%s\nmax_results: {default: 10, limit: "+
			"100}\nhttp: {url: '%s', query: .input, items: '.[]'}\n", id, money, provider)
	}
	s.Node = e2e.Start(t, e2e.Options{Env: append(env, "TOOLBOOTH_CATALOG_BUILTIN=false"), Tools: map[string]string{
		"places.yaml": file("places",
			"price: {per_call_usd: 0.00075, per_result_usd: 0.000238}\nprovider: atlas\ncost: {per_call_usd: 0.001}"),
		"leads.yaml": file("leads", "price: {per_result_usd: 0.1}\nprovider: rolodex\ncost: {per_result_usd: 0.06}"),
	}})
	s.operator = s.Operator(t)
	return s
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// exec is for making time pass, and history too long to make by calls.
func (s *shop) exec(sql string) {
	s.t.Helper()
	if _, err := testenv.Pool(s.t, s.Setting("TOOLBOOTH_DATABASE_URL")).Exec(s.t.Context(), sql); err != nil {
		s.t.Fatal(err)
	}
}

// cli runs a command as the operator.
func (s *shop) cli(args ...string) string {
	s.t.Helper()
	return s.Prints(s.t, "", args...)
}

// prints checks a command's output, whatever the width of its columns.
func (s *shop) prints(command string, phrases ...string) {
	s.t.Helper()
	e2e.WantPhrases(s.t, strings.Join(strings.Fields(s.cli(strings.Fields(command)...)), " "), phrases...)
}

// order asks for exactly count results.
func order(key *e2e.Caller, tool string, count int) e2e.Reply {
	return key.Post("/v1/tools/"+tool+"/run", `{"input":{"count":%d},"max_results":%[1]d}`, count)
}

// buy returns the id of a run that succeeded.
func buy(key *e2e.Caller, tool string, count int) string {
	return order(key, tool, count).Want(200, "status", "succeeded").Text("id")
}

// bookkeeper is a key in the agent's account with a finance member's scopes.
func bookkeeper(agent *e2e.Caller) *e2e.Caller {
	return agent.Sibling(`{"name":"books","scopes":["reports","approvals","account"]}`)
}

// wantCSV checks a download as Excel would need it: a name, the byte order mark and CRLF.
func wantCSV(t *testing.T, reply e2e.Reply, filename string, lines ...string) {
	t.Helper()
	reply.Want(200)
	e2e.WantPhrases(t, reply.Header.Get("Content-Type")+" "+reply.Header.Get("Content-Disposition"),
		"text/csv", "attachment; filename="+filename)
	if want := "\uFEFF" + strings.Join(lines, "\r\n") + "\r\n"; reply.Body != want {
		t.Errorf("%s is\n%q, want\n%q", filename, reply.Body, want)
	}
}

// wantColumn takes one column of a CSV file, joined with spaces.
func wantColumn(t *testing.T, file, name, want string) {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(file, "\uFEFF"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var cells []string
	for at, heading := range records[0] {
		for _, record := range records[1:] {
			if heading == name {
				cells = append(cells, record[at])
			}
		}
	}
	if got := strings.Join(cells, " "); got != want {
		t.Errorf("%s is %q, want %q in\n%.2000s", name, got, want, file)
	}
}
