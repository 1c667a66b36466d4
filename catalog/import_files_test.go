package catalog

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/api/fault"
)

func splitDocument(t *testing.T) (dir string) {
	return folder(t,
		"api/main.yaml", "\uFEFFopenapi: 3.0.3\r\nservers: [{url: /v1}]\r\npaths: {/boats: {$ref: 'paths/all boats.yml'}}\r\n"+
			"components: {schemas: {Name: {type: string}}}",
		"api/paths/all boats.yml", "post: {operationId: add, parameters: [{$ref: '../../shared.json#/dry~1run'}], "+
			"requestBody: {$ref: '#/x-body'}}\n"+
			"x-body: {content: {application/json: {schema: {$ref: ../boat.yaml}}}}",
		"api/boat.yaml", "properties: {name: {$ref: 'main.yaml#/components/schemas/Name'}, tender: {$ref: '#'}, zip: {enum: [01234]}}",
		"shared.json", `{"dry/run":{"name":"dry","in":"query"}}`)
}

func TestADocumentInSeveralFiles(t *testing.T) {
	t.Parallel()
	api := importFile(t, splitDocument(t)+"/api/main.yaml", nil)
	api.wantSent("add", `{"dry":true,"tender":{"name":"Tern"},"zip":"01234"}`,
		`POST /boats?dry=true application/json {"tender":{"name":"Tern"},"zip":"01234"}`)
	wantFault(t, api.CheckInput(api.tool("add"), []byte(`{"tender":{"tender":{"name":1}}}`)), fault.ValidationFailed, "tender.tender.name")
	same(t, "warning", api.files[0].Warning, "")
}

func TestADocumentOnTheWebHasItsFilesAndItsServerThere(t *testing.T) {
	t.Parallel()
	dir := splitDocument(t)
	address := serve(t, http.FileServer(http.Dir(dir)).ServeHTTP)
	document, err := os.ReadFile(dir + "/api/main.yaml")
	same(t, "reading", err, nil)
	files, err := open(t, Options{}).ImportOpenAPIFrom(t.Context(), address+"/api/main.yaml", document, ImportOptions{})
	same(t, "import", fmt.Sprint(err, files[0].Problem, files[0].Warning), "<nil> <nil>")
	same(t, "address", strings.Contains(string(files[0].YAML), address+"/v1/boats"), true)
}

func TestADocumentReadsOnlyItsOwnParts(t *testing.T) {
	t.Parallel()
	dir := folder(t, "part.yaml", "{}", ".hidden/part.yaml", "{}", "notes.txt", "{}")
	private := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a private address was asked") })
	for ref, says := range map[string]string{
		dir + "/part.yaml": "relative path", "file://" + dir + "/part.yaml": "relative path", ".hidden/part.yaml": "not hidden",
		"notes.txt": ".json", "absent.yaml": "no file", "part.yaml#/a": "leads to nothing", "#/paths/~1x/get": "circle",
		private + "/part.yaml": "cannot be read",
	} {
		document := "openapi: 3.0.3\nservers: [{url: 'https://example.com'}]\npaths: {/x: {get: {$ref: '" + ref + "'}}}"
		files, err := open(t, Options{}).ImportOpenAPIFrom(t.Context(), dir+"/main.yaml", []byte(document), ImportOptions{})
		if err != nil || !strings.Contains(fmt.Sprint(files[0].Problem), says) {
			t.Errorf("%s: got %v and %v, want %s", ref, files, err, says)
		}
	}
}

// chainedDocument has, for each operation, a schema that leads to all the later ones.
func chainedDocument(operations int) []byte {
	var paths, schemas strings.Builder
	for i := range operations {
		fmt.Fprintf(&paths, "  /boats%d:\n    post:\n      operationId: add\n      description:\n"+
			"      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Boat%[1]d'}}}}\n", i)
		fmt.Fprintf(&schemas, "    Boat%d: {properties: {name: {type: string}, next: {$ref: '#/components/schemas/Boat%d'}}}\n",
			i, (i+1)%operations)
	}
	return fmt.Appendf(nil, "openapi: 3.0.3\nservers: [{url: 'https://example.com'}]\npaths:\n%scomponents:\n  schemas:\n%s",
		&paths, &schemas)
}

// Allocations stand for work, as the clock cannot in a test. BenchmarkImport has the time.
func TestTenTimesTheDocumentIsTenTimesTheWork(t *testing.T) {
	if testing.Short() {
		t.Skip("it imports large documents")
	}
	c := open(t, Options{})
	work := func(operations int) float64 {
		return testing.AllocsPerRun(1, func() {
			files, err := c.ImportOpenAPI(chainedDocument(operations), ImportOptions{})
			same(t, "import", fmt.Sprint(err, len(files), files[0].Problem), fmt.Sprint(nil, operations, nil))
			same(t, "warned", strings.Contains(files[0].Warning, "too large to copy whole"), true)
		})
	}
	if ratio := work(200) / work(20); ratio > 12 {
		t.Errorf("it is %.1f times the work", ratio)
	}
}

func BenchmarkImport(b *testing.B) {
	c := open(b, Options{})
	for _, operations := range []int{100, 1000, 10_000} {
		document := chainedDocument(operations)
		b.Run(fmt.Sprint(operations), func(b *testing.B) {
			for b.Loop() {
				_, err := c.ImportOpenAPI(document, ImportOptions{})
				same(b, "import", err, nil)
			}
		})
	}
}
