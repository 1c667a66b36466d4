package extract

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"flag"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/webtools/internal/cputime"
)

var wcxbDir = flag.String("wcxb", "", "the dev folder of the Web Content Extraction Benchmark")

// BenchmarkWCXB also scores apart a quarter of the sites, whose pages must not be looked at when the rules are changed.
func BenchmarkWCXB(b *testing.B) {
	if *wcxbDir == "" {
		b.Skip("give -args -wcxb DIR")
	}
	tunedOn := map[string]bool{}
	for _, s := range loadCorpus(b) {
		tunedOn[siteOf(s.URL)] = true
	}
	for b.Loop() {
		scores := map[string][]float64{}
		var spent time.Duration
		for _, labels := range must(filepath.Glob(filepath.Join(*wcxbDir, "ground-truth", "*.json"))) {
			s := readWCXB(labels)
			start := cputime.Used(b)
			markdown := s.markdown()
			spent += cputime.Used(b) - start
			groups := []string{"F1", s.Kind}
			if site := siteOf(s.URL); !tunedOn[site] && sha256.Sum256([]byte(site))[0]%4 == 0 {
				groups = append(groups, "held-out")
			}
			if s.Text != "" {
				groups = append(groups, "labelled")
			}
			score := f1(markdown, s.Text)
			if s.Text == "" && markdown == "" {
				score = 1 // As the benchmark's own scorer has it.
			}
			for _, group := range groups {
				scores[group] = append(scores[group], score)
			}
		}
		for group, values := range scores {
			b.ReportMetric(mean(values), group)
		}
		b.ReportMetric(spent.Seconds()*1000/float64(len(scores["F1"])), "cpu-ms/page")
	}
}

func siteOf(address string) string {
	return strings.TrimPrefix(must(url.Parse(address)).Hostname(), "www.")
}

func readWCXB(labels string) sample {
	truth := gjson.ParseBytes(must(os.ReadFile(labels)))
	packed := must(os.ReadFile(filepath.Join(*wcxbDir, "html", strings.TrimSuffix(filepath.Base(labels), ".json")+".html.gz")))
	return sample{
		URL:  truth.Get("url").Str,
		Kind: truth.Get("_internal.page_type.primary").Str,
		Text: truth.Get("ground_truth.main_content").Str,
		page: must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed))))),
	}
}
