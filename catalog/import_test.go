package catalog

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/rawjson/schema"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
	"github.com/toolbooth/toolbooth/internal/testing/testenv/apifytest"
)

// saveImports writes the files that have no problem, and returns the problems of the rest by name.
func saveImports(t *testing.T, files ...Imported) (dir string, problems map[string]string) {
	var contents []string
	problems = map[string]string{}
	for _, file := range files {
		if file.Problem != nil {
			problems[file.Name] = file.Problem.Error()
		} else {
			contents = append(contents, file.ID+".yaml", string(file.YAML))
		}
	}
	return folder(t, contents...), problems
}

func TestImportedOperationsMakeTheDocumentedRequests(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		target, _ := url.QueryUnescape(r.RequestURI)
		seen := fmt.Sprintf("%q", strings.Join(strings.Fields(fmt.Sprintln(r.Method, target, r.Header.Get("X-Api-Key"),
			r.Header.Get("Api-Version"), string(body))), " "))
		if r.Method == http.MethodGet {
			seen = `{"total":1,"pets":[` + seen + `]}`
		}
		_, _ = io.WriteString(w, seen)
	})
	document, err := os.ReadFile("testdata/pets.openapi.yaml")
	same(t, "reading", err, nil)
	files, err := open(t, Options{}).ImportOpenAPI(document, ImportOptions{BaseURL: address + "/v1/"})
	same(t, "import", err, nil)
	dir, problems := saveImports(t, files...)
	same(t, "problems", fmt.Sprint(problems),
		"map[steal:its address must have a path that starts with / and no ${]")
	same(t, "without its key", find(t, open(t, Options{Dir: dir}), "pet-store-list-pets").Off, "Set TOOLBOOTH_PET_STORE_CREDENTIAL.")

	c := open(t, Options{Dir: dir, Getenv: settings{"TOOLBOOTH_PET_STORE_CREDENTIAL": "k3y"}.get})
	for _, example := range []struct{ id, input, request string }{
		{"pet-store-list-pets", `{"tag":["a","b"],"ids":[1,9007199254740993],"filter":{"age":2},"page-size":5}`,
			`GET /v1/pets?tag=a&tag=b&ids=1,9007199254740993&filter[age]=2&page-size=5 k3y`},
		{"pet-store-list-pets", `{}`, `GET /v1/pets k3y`},
		{"pet-store-put-pets-pet-id", `{"petId":7,"name":"Rex","owner":null,"parent":{"name":"Max"}}`,
			`PUT /v1/pets/7 k3y 2 {"name":"Rex","owner":null,"parent":{"name":"Max"}}`},
		{"pet-store-sign-in", `{"user":"a&b"}`, `POST /v1/sessions user=a%26b`},
	} {
		tool := find(t, c, example.id)
		same(t, example.id+"'s input", c.CheckInput(tool, []byte(example.input)), nil)
		same(t, example.id+"'s example", c.CheckInput(tool, tool.ExampleInput), nil)
		same(t, example.id, mustRun(t, tool, example.input, 5).items[0], fmt.Sprintf("%q", example.request))
	}
	same(t, "description", find(t, c, "pet-store-list-pets").Description, "Lists the pets. Results: id, name, owner, parent.")
	wantFault(t, c.CheckInput(find(t, c, "pet-store-list-pets"), []byte(`{"page-size":0}`)), fault.ValidationFailed, "page-size")
	wantFault(t, c.CheckInput(find(t, c, "pet-store-put-pets-pet-id"), []byte(`{"petId":7,"name":"Rex","parent":{"name":1}}`)),
		fault.ValidationFailed, "parent.name")

	_, err = c.Try(t.Context(), "pet-store-put-pets-pet-id", false)
	wantFault(t, err, fault.Unsupported, "may change data")
}

func TestNoPartOfADocumentIsMisreadSilently(t *testing.T) {
	for path, says := range map[string]string{
		`{GET: {operationId: listCafés}}`:                                      "id: api-list-cafes",
		`{get: {parameters: [{name: q, in: query, required: yes}]}}`:           "required: [q]",
		`{get: {parameters: [{name: q, in: formData}]}}`:                       `its parameter q is in "formData"`,
		`{get: {parameters: [{name: q, in: query, schema: {maximum: many}}]}}`: "would not load: input_schema.properties.q.maximum",
		`{$ref: pets.yaml}`:        "pets.yaml cannot be read: it is in another file",
		`{post: {$ref: add.yaml}}`: "add.yaml cannot be read",
		`{get: {servers: [{url: 'https://{tenant}.example.com'}]}}`: "a variable without a default",
		`{trace: {}}`: "cannot use the method TRACE",
		`{get: {parameters: [{name: Host, in: header}]}}`:                                  "The header Host is left out",
		`{get: {parameters: [{name: id, in: path}]}}`:                                      "The path parameter id is left out",
		`{post: {callbacks: {done: {}}}}`:                                                  "Its callbacks are not received",
		`{post: {requestBody: {$ref: 'b.yaml#/Pet'}}}`:                                     "its body is missing: b.yaml cannot be read",
		`{post: {requestBody: {content: {application/json: {schema: {$ref: pet.yaml}}}}}}`: "a schema is missing: pet.yaml",
		`{post: {requestBody: {content: {application/json: {schema: {items: {$ref: '#/components/Gone'}}}}}}}`: "" +
			"is missing: #/components/Gone leads to nothing.",
		`{post: {requestBody: {content: {}}}}`:                                  "Its body is left out",
		`{patch: {requestBody: {content: {application/merge-patch+json: {}}}}}`: "Content-Type: 'application/merge-patch+json'",
	} {
		document := "openapi: 3.1.0\nservers: [{url: 'https://example.com'}]\npaths: {/pets: " + path + ", /health: {get: {}}}"
		files, err := open(t, Options{}).ImportOpenAPI([]byte(document), ImportOptions{})
		if err != nil || len(files) != 2 {
			t.Fatalf("%s: got %d files and %v", path, len(files), err)
		}
		if said := fmt.Sprint(string(files[0].YAML), files[0].Problem); !strings.Contains(said, says) {
			t.Errorf("%s: want %q in:\n%s", path, says, said)
		}
	}
}

func TestPublishedDocumentsImport(t *testing.T) {
	if testing.Short() {
		t.Skip("it imports large documents")
	}
	t.Parallel()
	for name, least := range map[string]int{"frankfurter-v2.openapi.json": 4, "open-meteo-forecast.openapi.yml": 1,
		"openai-trimmed.openapi.json": 8, "apify-v2.openapi.json": 200, "osv-v1.swagger.json": 4} {
		document, err := os.ReadFile(testenv.Shared(t, "providers", "specs", name))
		same(t, "reading", err, nil)
		files, err := open(t, Options{}).ImportOpenAPI(document, ImportOptions{})
		same(t, name, err, nil)
		dir, problems := saveImports(t, files...)
		if loaded := len(open(t, Options{Dir: dir}).All()); loaded < least {
			t.Errorf("%s gave %d tools, want %d or more; problems: %v", name, loaded, least, problems)
		}
	}
}

func TestASwaggerDocumentsAddress(t *testing.T) {
	document, err := os.ReadFile("testdata/import/swagger2.yaml")
	same(t, "reading", err, nil)
	files, err := open(t, Options{}).ImportOpenAPI(document, ImportOptions{})
	same(t, "import", fmt.Sprint(err, len(files)), "<nil> 1")
	same(t, "address", strings.Contains(string(files[0].YAML), "url: 'http://api.example.com/v1/boats'"), true)
}

func TestWhatIsNotOpenAPIIsRefused(t *testing.T) {
	for document, says := range map[string]string{
		`{"swagger":"1.2"}`: "nor Swagger 2", `<html>`: "not an OpenAPI 3", "openapi: 3.0.0\npaths: [": "line 2",
		`openapi: 3.0.0`: "no operations",
	} {
		if _, err := open(t, Options{}).ImportOpenAPI([]byte(document), ImportOptions{}); err == nil ||
			!strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %s", document, err, says)
		}
	}
}

func TestImportedActorRunsWithinItsLimits(t *testing.T) {
	const record = `"pricingModel":"PAY_PER_EVENT","apifyMarginPercentage":0.2,"createdAt":"2025-01-01T00:00:00Z"`
	const event = `"eventTitle":"t","eventDescription":"d"`
	server := apifytest.New(t, map[string]apifytest.Actor{"acme/shopScraper": {
		Rows: apifytest.Rows(numbered(9)...), MinCap: 1.5,
		Pricing: `[{` + record + `,"startedAt":"2025-01-01T00:00:00Z","minimalMaxTotalChargeUsd":1.5,
			"pricingPerEvent":{"actorChargeEvents":{
			"apify-actor-start":{` + event + `,"eventPriceUsd":0.00005}, "photo":{` + event + `,"eventPriceUsd":0.9},
			"shop":{` + event + `,"isPrimaryEvent":true,"eventTieredPricingUsd":{"FREE":{"tieredEventPriceUsd":0.004},
				"GOLD":{"tieredEventPriceUsd":0.002}}}}}},
			{` + record + `,"startedAt":"2999-01-01T00:00:00Z","pricingPerEvent":{}}]`,
		Definition: `{"input":{"title":"In","type":"object","schemaVersion":1,"required":["queries","proxy"],"properties":{
			"queries":{"type":"array","editor":"stringList","prefill":["tea","jam"]},
			"zip":{"type":"string","pattern":"^(?!0)\\d+$","nullable":true},
			"maxImages":{"type":"integer","default":0},
			"maxResults":{"type":"integer","description":"For each query."},
			"pageFunction":{"type":"string","editor":"javascript"},
			"dataset":{"type":"string","resourceType":"dataset"},
			"cookie":{"type":"string","isSecret":true},
			"proxy":{"type":"object","editor":"proxy","prefill":{"useApifyProxy":true}}}}}`,
	}})
	apify := Provider{apifytest.Token, server.URL}
	_, err := open(t, Options{Apify: apify}).ImportActor(t.Context(), "acme/none", ImportOptions{})
	wantFault(t, err, fault.NotFound, "no actor acme/none")
	file, err := open(t, Options{Apify: Provider{BaseURL: server.URL}}).ImportActor(t.Context(), "acme/shopScraper", ImportOptions{})
	same(t, "import", err, nil)
	same(t, "problem", file.Problem, nil)

	dir, _ := saveImports(t, file)
	c := open(t, Options{Dir: dir, Apify: apify})
	tool := find(t, c, "shop-scraper")
	same(t, "price", fmt.Sprint(tool.Price), "{0.0001 0.008}")
	same(t, "fields", schema.Describe(tool.InputSchema), "queries (array of strings, required), zip (string or null)")
	wantFault(t, c.CheckInput(tool, []byte(`{"queries":["a"],"pageFunction":"x"}`)), fault.ValidationFailed, "pageFunction")
	items, err := c.Try(t.Context(), tool.ID, false)
	same(t, "trial", fmt.Sprint(len(items), err), "3 <nil>")
	same(t, "input", server.Runs()[0].Input, `{"proxy":{"useApifyProxy":true},"queries":["tea","jam"],"maxResults":1}`)
}
