package browser_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

func TestAccountsShareTheBrowser(t *testing.T) {
	node := e2e.Start(t, settings(t, "TOOLBOOTH_BROWSER_PER_NODE=3"))
	for name, scenario := range map[string]func(a, b *scene){
		"pages that hang delay no other account's render": hangingRenders,
		"one account never has the last browser":          theLastBrowser,
		"free runs store a bounded number of downloads":   freeDownloads,
		"an output schema cannot spin a core":             exponentialSchema,
		"profiles are bounded in bytes":                   fullProfiles,
		"takeovers without steps are bounded":             endlessTakeovers,
	} {
		t.Run(name, func(t *testing.T) { scenario(newScene(t, node, nil), newScene(t, node, nil)) })
	}
}

func hangingRenders(a, b *scene) {
	const shell = `<body><div id="root"></div><noscript>You need to enable JavaScript to run this app.</noscript>`
	site, mux := serve(a, map[string]string{
		"/hangs": shell + `<script src="/hang.js"></script>`,
		"/works": shell + `<script>root.textContent = 'Written by a script.'</script>`,
	})
	var hanging atomic.Int32
	mux.HandleFunc("/hang.js", func(_ http.ResponseWriter, r *http.Request) {
		hanging.Add(1)
		<-r.Context().Done()
	})
	var hung []string
	for range 10 {
		hung = append(hung, a.key.Post("/v1/tools/web-fetch/run?wait=0", `{"input":{"url":%q}}`, site+"/hangs").Want(202).Text("id"))
	}
	testenv.Eventually(a, "two renders hang", func() bool { return hanging.Load() >= 2 })
	b.key.Post("/v1/tools/web-fetch/run?wait=120", `{"input":{"url":%q}}`, site+"/works").
		Want(200, "items.0.markdown", "Written by a script.")
	// None of them has had to time out for it.
	for _, id := range hung {
		a.key.Post("/v1/tools/runs/"+id+"/cancel", "").Want(200, "status", "cancelled", "charge_usd", "0")
	}
	a.key.WantSpent("0")
}

func theLastBrowser(a, b *scene) {
	first, second := a.drive(a.site.URL), a.drive(a.site.URL)
	third := a.startInLine()
	b.drive(b.site.URL).act(done("Seen.", "")).ended("succeeded", 0, "0")

	third.Reply = a.key.Get(third.path).Want(202, "page", "")
	first.act(done("Seen.", ""))
	second.act(done("Seen.", ""))
	third.next().waits("act").act(done("Seen.", "")).ended("succeeded", 0, "0")
}

func freeDownloads(a, b *scene) {
	site, mux := serve(a, nil)
	mux.HandleFunc("/report.pdf", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "%PDF-1.1") })
	a.drive(site+"/report.pdf").act(done("Seen.", "")).ended("succeeded", 0, "0").Want(200, "files.#", "1")
	// That one file now stands for the whole day's allowance.
	if _, err := testenv.Pool(a, a.node.Setting("TOOLBOOTH_DATABASE_URL")).Exec(a.Context(),
		`UPDATE browser_runs SET progress = replace(progress::text, '"bytes":8}', '"bytes":262144000}')::json`); err != nil {
		a.Fatal(err)
	}
	b.drive(site+"/report.pdf").act(done("Seen.", "")).Want(200, "files.#", "1")

	r := a.drive(site + "/report.pdf").shows("kept only after a step")
	if kept := r.Get("files.#").Int(); kept != 0 {
		a.Errorf("%d files were kept for free", kept)
	}
	r.act(action{Type: "wait"}).act(done("Seen.", "")).ended("succeeded", 1, "0.001").Want(200, "files.#", "1")
}

func exponentialSchema(a, _ *scene) {
	var definitions strings.Builder
	for i := range 40 {
		fmt.Fprintf(&definitions, `"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]},`, i, i+1)
	}
	r := a.drive(a.site.URL, `"output_schema":{"$ref":"#/$defs/d0","$defs":{`+definitions.String()+`"d40":{"type":"object"}}}`)
	a.key.Post(r.path+"/act", `{"actions":[{"type":"done","text":"Seen.","data":{}}]}`).WantError(413, "TOO_LARGE", "schema")
	r.cancel().ended("cancelled", 0, "0")
}

func fullProfiles(a, b *scene) {
	save := func(s *scene, name string) *run {
		return s.drive(s.site.URL, `"save_profile":"`+name+`"`).act(done("Seen.", ""))
	}
	save(a, "large").ended("succeeded", 0, "0")
	if _, err := testenv.Pool(a, a.node.Setting("TOOLBOOTH_DATABASE_URL")).Exec(a.Context(),
		`UPDATE browser_profiles SET sealed = repeat(repeat('x', 1 << 20), 256)::bytea WHERE name = 'large'`); err != nil {
		a.Fatal(err)
	}
	save(a, "more").failed(0, "0", "TOO_LARGE", "256 MiB")
	save(b, "more").ended("succeeded", 0, "0")
	save(a, "large").ended("succeeded", 0, "0")
}

func endlessTakeovers(a, _ *scene) {
	r := a.drive(a.site.URL)
	for range 20 {
		r.post("takeover", `{}`).waits("takeover").post("reply", `{"done":true}`).waits("act")
	}
	r.post("takeover", `{}`).failed(0, "0", "RATE_LIMITED", "20")
}
