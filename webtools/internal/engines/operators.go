package engines

import (
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/webtools/internal/query"
)

// mayDrop reports whether results may be filtered out afterwards, so that spares are worth asking for.
func mayDrop(q query.Query) bool {
	return len(q.Excluded)+len(q.Sites)+len(q.NotSites)+len(q.Phrases()) > 0 || q.HasDates() || q.Language != ""
}

// withOperators writes the query as the classic engines read it.
func withOperators(q query.Query, notSite string) string {
	var parts []string
	if len(q.Terms) > 0 {
		parts = append(parts, q.Text())
	}
	for _, excluded := range q.Excluded {
		if strings.Contains(excluded, " ") {
			excluded = `"` + excluded + `"`
		}
		parts = append(parts, "-"+excluded)
	}
	if len(q.Sites) > 0 {
		parts = append(parts, "site:"+strings.Join(q.Sites, " OR site:"))
	}
	for _, site := range q.NotSites {
		parts = append(parts, notSite+site)
	}
	return strings.Join(parts, " ")
}

// domains widens each wanted site to its host and leaves out unwanted ones that have a path.
// The results are checked against the paths afterwards.
func domains(q query.Query) (include, exclude []string) {
	for _, site := range q.Sites {
		host, _, _ := strings.Cut(site, "/")
		include = append(include, host)
	}
	for _, site := range q.NotSites {
		if !strings.Contains(site, "/") {
			exclude = append(exclude, site)
		}
	}
	return include, exclude
}

func formatUnlessZero(moment time.Time, layout string) string {
	if moment.IsZero() {
		return ""
	}
	return moment.Format(layout)
}
