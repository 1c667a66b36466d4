package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/toolbooth/toolbooth/internal/api/usd"
)

// printTable prints a row for each item under the headings, which are separated by spaces.
func printTable[Item any](items []Item, headings string, row func(Item) []any) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, strings.ReplaceAll(headings, " ", "\t"))
	for _, item := range items {
		var cells []string
		for _, value := range row(item) {
			cells = append(cells, cell(value))
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	_ = table.Flush()
}

func showNote(note string) {
	if note != "" {
		fmt.Printf("\n%s\n", plain(note))
	}
}

func cell(value any) string {
	switch value := value.(type) {
	case usd.Amount:
		return value.Dollars()
	case *usd.Amount:
		if value == nil {
			return "-"
		}
		return value.Dollars()
	case time.Time:
		return value.Format(time.DateTime)
	}
	return plain(fmt.Sprint(value))
}

// plain keeps other people's text from moving the cursor or colouring the terminal.
func plain(text string) string {
	return strings.Map(func(character rune) rune {
		if unicode.IsControl(character) {
			return ' '
		}
		return character
	}, text)
}

func shorten(text string, most int) string {
	if characters := []rune(text); len(characters) > most {
		return string(characters[:most-1]) + "…"
	}
	return text
}
