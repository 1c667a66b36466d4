package web

import (
	"net/http"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

type rendering struct {
	*site
	node *e2e.Node
}

func TestRender(t *testing.T) {
	t.Parallel()
	r := rendering{site: newSite(t)}
	r.node = e2e.Start(t, e2e.Options{Env: []string{r.allowed(), "TOOLBOOTH_CHROMIUM=" + testenv.Chromium(t)}})
	together(t, r, map[string]func(rendering, *testing.T){
		"a page that needs scripts":             rendering.scripts,
		"content that comes late is waited for": rendering.lateContent,
	})
}

func (r rendering) scripts(t *testing.T) {
	caller := r.node.Account(t, "1")
	address := r.publish("app", htmlPage("App", `<div id="root">Loading…</div><img src="`+r.private.URL+`/pixel">
		<script>root.innerHTML = "<h1>Rates</h1><p>Cars pay " + (1 + 1) + " crowns at the <a href='/booth'>booth</a>."</script>`))
	fetch(caller, address).Want(200, "items.0.markdown", "# Rates\n\nCars pay 2 crowns at the [booth]("+r.public.URL+"/booth).")

	leadsTo := func(target string) string {
		return r.publish("moved", htmlPage("Moved", `Redirecting…<script>location.replace("`+target+`")</script>`))
	}
	component := r.publish("component", htmlPage("Fees", `<toll-fees id="fees"></toll-fees>
		<script>fees.attachShadow({mode: "open"}).innerHTML = "<p>Vans pay <a href='vans'>more</a> at night."</script>`))
	fetch(caller, leadsTo(component)).Want(200, "items.0.title", "Fees", "items.0.markdown",
		"Vans pay [more]("+strings.TrimSuffix(component, "component")+"vans) at night.")
	wantFailed(fetch(caller, leadsTo(r.publish("gone", http.NotFound))), "UPSTREAM_FAILED", "HTTP 404")
	wantFailed(fetch(caller, leadsTo(r.private.URL)), "BLOCKED_ADDRESS")
	caller.WantSpent("0.0018")
}

func (r rendering) lateContent(t *testing.T) {
	const timetable = "# Timetable\n\nThe ferry leaves the north pier every hour."
	for name, address := range map[string]string{
		"after a notice": r.publishSample(t, "timer.html"),
		"above a footer": r.publishSample(t, "timer-footer.html"),
		"in steps": r.publish("steps", htmlPage("Steps", `<header>Harbour Ferries</header><main id=r></main><script>
			setTimeout(() => r.innerHTML = "<p>Fetching the timetable for today…", 200)
			setTimeout(() => r.innerHTML = "<h1>Timetable</h1><p>The ferry leaves the north pier every hour.", 3000)</script>`)),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			caller := r.node.Account(t, "1")
			fetch(caller, address).Want(200, "items.0.markdown", timetable)
			caller.WantSpent("0.0009")
		})
	}
	t.Run("never", func(t *testing.T) {
		t.Parallel()
		caller := r.node.Account(t, "1")
		address := r.publish("never", htmlPage("Never", `<main id=r></main><script>r.outerHTML += "<footer>Harbour Ferries"</script>`))
		wantFailed(fetch(caller, address), "UNSUPPORTED", "no text of its own")
		caller.WantSpent("0")
	})
}
