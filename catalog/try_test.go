package catalog

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
)

func TestATrialNeedsNoPlaceAtABoundedService(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `[1]`) })
	file := "id: narrow\ndescription: Counts.\nprice: {per_call_usd: 0}\nconcurrency: {runs: 1}\n" +
		"http: {items: '.[]', url: " + address + "}\n"
	items, err := open(t, Options{Dir: folder(t, "narrow.yaml", file), Pool: new(pgxpool.Pool)}).Try(t.Context(), "narrow", false)
	same(t, "trial", fmt.Sprintf("%s %v", items, err), "[1] <nil>")
}
