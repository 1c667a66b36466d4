package pdf

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/webtools/internal/cputime"
)

// tableOf draws rows of five cells, with or without their borders.
func tableOf(rows int, ruled bool) string {
	var drawing strings.Builder
	for i := range 5 * rows {
		x, y := 40+100*(i%5), 700-14*(i/5)
		if drawing.WriteString(at(x, y, fmt.Sprint("Cell ", i))); ruled {
			fmt.Fprintf(&drawing, "%d %d 100 14 re S\n", x-3, y-4)
		}
	}
	return drawing.String()
}

// BenchmarkFileSize shows that ten times the file takes about ten times as long, in more pages or in a taller one.
func BenchmarkFileSize(b *testing.B) {
	prose := column(40, slices.Repeat([]string{"This line tells of tolls and bridges, at the length of an ordinary sentence."}, 38)...)
	for _, shape := range []struct {
		name  string
		pages func(count int) []string
	}{
		{"prose", func(count int) []string { return slices.Repeat([]string{prose}, count) }},
		{"ruled tables", func(count int) []string { return slices.Repeat([]string{tableOf(45, true)}, count) }},
		{"aligned tables", func(count int) []string { return slices.Repeat([]string{tableOf(45, false)}, count) }},
		{"one ruled page", func(count int) []string { return []string{tableOf(3*count, true)} }},
		{"one aligned page", func(count int) []string { return []string{tableOf(10*count, false)} }},
	} {
		for _, count := range []int{50, 500} {
			b.Run(fmt.Sprint(shape.name, "/", count), func(b *testing.B) {
				read(b, pdfOf("", "")) // Compiles PDFium.
				file := pdfOf("", shape.pages(count)...)
				cputime.Loop(b, 1, "file", func() {
					if text := read(b, file); len(text) < 100*count {
						b.Fatal(text)
					}
				})
			})
		}
	}
}
