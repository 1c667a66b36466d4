package web

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

type imaging struct {
	*openAI
	site *site
	node *e2e.Node
}

func TestImages(t *testing.T) {
	t.Parallel()
	m := imaging{openAI: newOpenAI(t), site: newSite(t)}
	m.node = e2e.Start(t, e2e.Options{Env: append(m.settings(), m.site.allowed(), "OPENAI_API_KEY=sk-personal")})
	together(t, m, map[string]func(imaging, *testing.T){
		"over REST":                     imaging.overREST,
		"over MCP, with a curl line":    imaging.overMCP,
		"sizes":                         imaging.sizes,
		"the fallback model":            imaging.fallback,
		"a rate limit is waited out":    imaging.rateLimit,
		"refusals that end the job":     imaging.refusals,
		"both models failing":           imaging.bothFail,
		"references of every kind":      imaging.references,
		"a large inline reference":      imaging.largeReference,
		"references that cannot be had": imaging.badReferences,
		"an unfinished job":             imaging.unfinished,
		"a cancelled job":               imaging.cancelled,
	})
}

var (
	picture = pngOf(1024, 1024)
	// jpegFile starts as a JPEG does, which is all that is checked of a reference.
	jpegFile = "\xff\xd8\xff\xe0 a photograph"
)

func (o *openAI) works() *drawing { return o.play(script{firstModel: draws(picture)}) }

func generate(caller *e2e.Caller, d *drawing, more string) e2e.Reply {
	return caller.Post("/v1/images/jobs?wait=280", `{"prompt":%q%s}`, d.prompt, more)
}

func withImages(references ...string) string { return `,"images":` + e2e.JSON(references) }

func dataURL(content string) string {
	return "data:image/png;base64," + base64.StdEncoding.EncodeToString([]byte(content))
}

func pathOf(t *testing.T, link string) string {
	address, err := url.Parse(link)
	if err != nil {
		t.Fatal(err)
	}
	return address.RequestURI()
}

func wantPicture(t *testing.T, reply e2e.Reply) {
	t.Helper()
	if reply.Want(200); reply.Body != picture || reply.Header.Get("Content-Type") != "image/png" {
		t.Errorf("got %d bytes of %s, want the picture", len(reply.Body), reply.Header.Get("Content-Type"))
	}
}

func (m imaging) overREST(t *testing.T) {
	caller, anyone, stranger := m.node.Account(t, "1"), m.node.As(t, ""), m.node.Account(t, "1")
	d := m.works()
	job := generate(caller, d, `,"command_id":"once"`).Want(200, "status", "succeeded", "size",
		"1024x1024", "bytes", fmt.Sprint(len(picture)), "charge_usd", "0.04", "model", firstModel)
	route, link := "/v1/images/jobs/"+job.Text("id"), pathOf(t, job.Text("url"))
	generate(caller, d, `,"command_id":"once"`).Want(200, "id", job.Text("id"))
	d.wantModels(t, firstModel)
	e2e.WantPhrases(t, d.requests()[0].fields.Raw, `"quality":"medium"`, `"size":"auto"`)

	wantPicture(t, anyone.Get(link))
	wantPicture(t, anyone.Get(pathOf(t, caller.Get(route).Want(200, "size", "1024x1024").Text("url"))))
	wantPicture(t, caller.Get(route+"/content"))
	anyone.Get(strings.Replace(link, "token=", "token=9", 1)).WantError(403, "FORBIDDEN")
	anyone.Get(route+"/content").WantError(401, "UNAUTHENTICATED")
	stranger.Get(route).WantError(404, "NOT_FOUND")
	stranger.Get(route+"/content").WantError(404, "NOT_FOUND")
	caller.WantSpent("0.04")
}

func (m imaging) overMCP(t *testing.T) {
	caller := m.node.Account(t, "1")
	got := caller.MCP("/mcp").Call("generate_image", `{"prompt":%q}`, m.works().prompt).
		Want(" · generate-image · succeeded · 1 result · charged $0.04", "1024x1024 pixels",
			fmt.Sprint(len(picture), " bytes"), "\n"+m.node.URL+"/v1/files/", "\ncurl ")
	download := exec.Command("sh", "-c", got.Text[strings.LastIndex(got.Text, "\n")+1:])
	download.Dir, download.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH")}
	if output, err := download.CombinedOutput(); err != nil {
		t.Fatalf("the curl line failed: %v\n%s", err, output)
	}
	name := caller.MCP("/mcp?output=json").Call("get_image", `{"job_id":%q}`, got.RunID()).Want().Get("filename").Str
	if saved, err := os.ReadFile(filepath.Join(download.Dir, name)); string(saved) != picture {
		t.Errorf("the curl line saved %d bytes, want the picture: %v", len(saved), err)
	}
	caller.WantSpent("0.04")
}

func (m imaging) sizes(t *testing.T) {
	caller := m.node.Account(t, "1")
	d := m.play(script{firstModel: draws(pngOf(3840, 2160))})
	for size, nearest := range map[string]string{"512x512": "816x816", "1920x1080": "1920x1088", "7680x4320": "3840x2160"} {
		generate(caller, d, `,"size":"`+size+`"`).WantError(400, "VALIDATION_FAILED", nearest).
			Want(400, "error.details.nearest_size", nearest)
	}
	caller.MCP("/mcp").Call("generate_image", `{"prompt":%q,"size":"large"}`, d.prompt).WantError("VALIDATION_FAILED", "WIDTHxHEIGHT")
	d.wantModels(t)
	generate(caller, d, `,"size":"3840 × 2160"`).Want(200, "size", "3840x2160", "charge_usd", "0.04")
	e2e.WantPhrases(t, d.requests()[0].fields.Raw, `"size":"3840x2160"`)
	caller.WantSpent("0.04")
}

var modelFailures = []struct {
	reply http.HandlerFunc
	says  string
}{
	{nil, "is not available"},
	{openAIError(404, "invalid_request_error", "model_not_found", "No such model."), "is not available"},
	{openAIError(403, "invalid_request_error", "", "Your organization must be verified to use the model."), "verified"},
	{openAIError(503, "server_error", "server_is_overloaded", "Overloaded."), "HTTP 503"},
	{openAIError(500, "server_error", "", "Sorry."), "HTTP 500"},
	{openAIError(429, "requests", "rate_limit_exceeded", "Too fast.", "Retry-After", "60"), "limiting"},
	{answer(502, "<html>Bad gateway</html>", "Content-Type", "text/html"), "HTTP 502"},
	{hangUp, "could not be reached"},
}

func (m imaging) fallback(t *testing.T) {
	caller := m.node.Account(t, "1")
	for _, failure := range modelFailures {
		d := m.play(script{firstModel: failure.reply, fallbackModel: draws(picture)})
		generate(caller, d, withImages(dataURL(jpegFile))).Want(200, "model", fallbackModel, "charge_usd", "0.04")
		d.wantModels(t, firstModel, fallbackModel)
		if sent := d.requests()[1].references; sent[0][1] != jpegFile {
			t.Errorf("the fallback model got the reference as %q", sent)
		}
	}
	caller.WantSpent("0.32")
}

func (m imaging) bothFail(t *testing.T) {
	caller := m.node.Account(t, "1")
	for _, failure := range modelFailures {
		wantFailed(generate(caller, m.play(script{firstModel: failure.reply, fallbackModel: failure.reply}), ""),
			"UPSTREAM_FAILED", "No image model could draw", failure.says)
	}
	caller.WantSpent("0")
}

func (m imaging) rateLimit(t *testing.T) {
	caller := m.node.Account(t, "1")
	tooFast := openAIError(429, "requests", "rate_limit_exceeded", "Too fast.", "Retry-After", "0")
	d := m.play(script{firstModel: inTurn(tooFast, draws(picture))})
	generate(caller, d, "").Want(200, "model", firstModel)
	d = m.play(script{firstModel: tooFast, fallbackModel: draws(picture)})
	generate(caller, d, "").Want(200, "model", fallbackModel)
	d.wantModels(t, firstModel, firstModel, firstModel, fallbackModel)
	caller.WantSpent("0.08")
}

func (m imaging) refusals(t *testing.T) {
	caller := m.node.Account(t, "1")
	moderated := openAIError(400, "image_generation_user_error", "moderation_blocked", "Your request was rejected by the safety system.")
	for _, refusal := range []struct {
		reply      http.HandlerFunc
		code, says string
	}{
		{moderated, "VALIDATION_FAILED", "moderation"},
		{openAIError(400, "invalid_request_error", "invalid_value", "Invalid image file."), "VALIDATION_FAILED", "Invalid image file."},
		{errBadOpenAIKey, "UPSTREAM_FAILED", "TOOLBOOTH_OPENAI_API_KEY"},
		{openAIError(429, "insufficient_quota", "insufficient_quota", "No quota."), "UPSTREAM_FAILED", "out of credit"},
		{openAIError(429, "billing", "credit_balance_exhausted", "No credit."), "UPSTREAM_FAILED", "out of credit"},
		{openAIError(429, "billing", "project_spend_limit_exceeded", "At the limit."), "UPSTREAM_FAILED", "spend limit"},
		{answer(200, `{"created":1,"data":[]}`), "UPSTREAM_FAILED", "no PNG"},
		{draws("not a picture"), "UPSTREAM_FAILED", "no PNG"},
	} {
		d := m.play(script{firstModel: refusal.reply, fallbackModel: draws(picture)})
		job := generate(caller, d, "").Want(200, "url", "null")
		wantFailed(job, refusal.code, refusal.says)
		d.wantModels(t, firstModel)
		wantAbsent(t, job.Body+m.node.Output(), openAIKey)
		caller.Get("/v1/images/jobs/"+job.Text("id")+"/content").WantError(404, "NOT_FOUND", "made no image")
	}
	agent := caller.MCP("/mcp")
	refused := agent.Call("generate_image", `{"prompt":%q}`, m.play(script{firstModel: moderated}).prompt).
		WantError("VALIDATION_FAILED", "moderation", "charged $0")
	agent.Call("get_image", `{"job_id":%q}`, refused.RunID()).WantError("VALIDATION_FAILED", "moderation")
	caller.WantSpent("0")
}

func (m imaging) references(t *testing.T) {
	caller := m.node.Account(t, "1")
	earlier, small := generate(caller, m.works(), "").Want(200), pngOf(40, 40)
	wrapped := dataURL(small)[:60] + "\r\n" + dataURL(small)[60:] + "\n"
	d := m.works()
	generate(caller, d, withImages(m.site.publish("photo", file("application/octet-stream", jpegFile)), dataURL(small), wrapped,
		earlier.Text("id"), earlier.Text("url"), m.node.URL+"/v1/images/jobs/"+earlier.Text("id")+"/content")).
		Want(200, "status", "succeeded")
	want := [][2]string{
		{"image/jpeg", jpegFile}, {"image/png", small}, {"image/png", small},
		{"image/png", picture}, {"image/png", picture}, {"image/png", picture},
	}
	if got := d.requests()[0].references; !slices.Equal(got, want) {
		t.Errorf("OpenAI got %.30q, want %.30q", got, want)
	}
	caller.WantSpent("0.08")
}

func (m imaging) largeReference(t *testing.T) {
	d, large := m.works(), jpegFile+strings.Repeat("x", 5<<20)
	m.node.Account(t, "1").MCP("/mcp").Call("generate_image", `{"prompt":%q%s}`, d.prompt, withImages(dataURL(large))).Want("succeeded")
	if d.requests()[0].references[0][1] != large {
		t.Error("the reference did not arrive whole")
	}
}

func (m imaging) badReferences(t *testing.T) {
	caller, d := m.node.Account(t, "1"), m.works()
	theirs := generate(m.node.Account(t, "1"), m.works(), "").Want(200)
	generate(caller, d, withImages(dataURL(picture), "/home/me/cat.png")).
		WantError(400, "VALIDATION_FAILED", "images[1]", "data:TYPE;base64,DATA")
	generate(caller, d, withImages("data:image/png;base64,!!!")).WantError(400, "VALIDATION_FAILED", "not valid")
	generate(caller, d, withImages(dataURL("GIF89a…"))).WantError(400, "UNSUPPORTED", "image/gif")
	generate(caller, d, withImages(theirs.Text("id"))).WantError(404, "NOT_FOUND")
	generate(caller, d, withImages(slices.Repeat([]string{dataURL(jpegFile)}, 17)...)).WantError(400, "VALIDATION_FAILED", "16")
	wantFailed(generate(caller, d, withImages(strings.Replace(theirs.Text("url"), "token=", "token=9", 1))), "FORBIDDEN", "not valid")
	wantFailed(generate(caller, d, withImages(m.site.publish("gone", http.NotFound))), "UPSTREAM_FAILED", "images[0]", "HTTP 404")
	wantFailed(generate(caller, d, withImages(m.site.publish("gallery", htmlPage("Gallery", "")))), "UNSUPPORTED", "text/html")
	wantFailed(generate(caller, d, withImages(m.site.publish("moved", redirect(m.site.private.URL)))), "BLOCKED_ADDRESS")
	d.wantModels(t)
	caller.WantSpent("0")
}

func (m imaging) unfinished(t *testing.T) {
	caller := m.node.Account(t, "1")
	agent := caller.MCP("/mcp")
	slowly, release := held(draws(picture))
	defer release()
	waiting := agent.Call("generate_image", `{"prompt":%q,"wait":0}`, m.play(script{firstModel: slowly}).prompt).Want("holding $0.04")
	id := waiting.RunID()
	if !strings.HasPrefix(waiting.Text, `Still running. Call get_image(job_id="`+id+`")`) {
		t.Errorf("an unfinished job reads: %s", waiting.Text)
	}
	caller.Get("/v1/images/jobs/"+id).Want(202, "url", "null", "charge_usd", "null")
	caller.Get("/v1/images/jobs/"+id+"/content").WantError(409, "CONFLICT", "still running")
	generate(caller, m.works(), withImages(id)).WantError(409, "CONFLICT", "get_image")
	release()
	agent.Call("get_image", `{"job_id":%q}`, id).Want("succeeded", "1024x1024 pixels", "curl ")
	caller.WantSpent("0.04")
}

func (m imaging) cancelled(t *testing.T) {
	caller := m.node.Account(t, "1")
	d := m.play(script{firstModel: neverAnswer, fallbackModel: draws(picture)})
	id := caller.Post("/v1/images/jobs?wait=0", `{"prompt":%q}`, d.prompt).Want(202).Text("id")
	testenv.Eventually(t, "OpenAI is asked", func() bool { return len(d.requests()) > 0 })
	caller.Post("/v1/tools/runs/"+id+"/cancel", "").Want(200, "status", "cancelled", "charge_usd", "0")
	d.wantModels(t, firstModel)
	caller.WantSpent("0")
}

func TestEveryImageRequestThatMayBeBilledCountsAsCost(t *testing.T) {
	t.Parallel()
	o := newOpenAI(t)
	node := e2e.Start(t, e2e.Options{Env: o.settings()})
	caller := node.Account(t, "1")
	wantCost := func(total string) {
		t.Helper()
		testenv.Eventually(t, "the cost is "+total, func() bool {
			return node.Operator(t).Get("/v1/reports/margin").Text("total.cost_usd") == total
		})
	}
	// A picture's 10 input and 400 output tokens cost $0.01205, and a request without a reply the list price of $0.013.
	overloaded := openAIError(503, "server_error", "server_is_overloaded", "Overloaded.")
	generate(caller, o.play(script{firstModel: overloaded, fallbackModel: draws(picture)}), "").Want(200, "status", "succeeded")
	wantCost("0.01205")
	generate(caller, o.play(script{firstModel: hangUp, fallbackModel: draws(picture)}), "").Want(200, "status", "succeeded")
	wantCost("0.0371")

	d := o.play(script{firstModel: neverAnswer})
	id := caller.Post("/v1/images/jobs?wait=0", `{"prompt":%q}`, d.prompt).Want(202).Text("id")
	testenv.Eventually(t, "OpenAI is asked", func() bool { return len(d.requests()) > 0 })
	caller.Post("/v1/tools/runs/"+id+"/cancel", "").Want(200, "status", "cancelled", "charge_usd", "0")
	wantCost("0.0501")
	caller.WantSpent("0.08")
}

func TestAnyNodeServesAnImageForSevenDays(t *testing.T) {
	t.Parallel()
	o, database := newOpenAI(t), testenv.MigratedDatabase(t)
	cluster := e2e.Options{
		Env: append(o.settings(), "TOOLBOOTH_DATABASE_URL="+database,
			"TOOLBOOTH_REDIS_URL="+testenv.Redis(t).URL(), "TOOLBOOTH_BLOB_URL=file://"+testenv.TempDir(t)),
	}
	maker, other := e2e.Start(t, cluster), e2e.Start(t, cluster)
	caller := maker.Account(t, "1")
	job := generate(caller, o.works(), "").Want(200)
	maker.Kill()
	caller = caller.On(other)
	route := "/v1/images/jobs/" + job.Text("id")
	wantPicture(t, other.As(t, "").Get(pathOf(t, job.Text("url"))))

	db := testenv.Pool(t, database)
	age := func(interval string) {
		if _, err := db.Exec(t.Context(), `UPDATE ended_runs SET finished_at = now() - $1::text::interval`, interval); err != nil {
			t.Fatal(err)
		}
	}
	age("167 hours")
	wantPicture(t, caller.Get(route+"/content"))
	age("169 hours")
	caller.Get(route+"/content").WantError(404, "NOT_FOUND", "7 days")
	caller.Get(route).Want(200, "results_expired", "true", "url", "null", "charge_usd", "0.04")
	caller.MCP("/mcp").Call("get_image", `{"job_id":%q}`, job.Text("id")).Want("kept for 7 days")
}
