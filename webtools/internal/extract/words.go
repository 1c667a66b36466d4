package extract

import (
	"iter"
	"strings"
	"unicode"
)

func wordsOf(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// pairsOf gives each word with the one before it.
func pairsOf(text string) iter.Seq[[2]string] {
	return func(yield func([2]string) bool) {
		before := ""
		for word := range wordsOf(text) {
			if !yield([2]string{before, word}) {
				return
			}
			before = word
		}
	}
}

func wordSet(text string) map[string]bool {
	set := map[string]bool{}
	for word := range wordsOf(text) {
		set[word] = true
	}
	return set
}

// shareAmong is the share of a text's words that are in the set. All of none are.
func shareAmong(text string, set map[string]bool) float64 {
	words, found := 0, 0
	for word := range wordsOf(text) {
		words++
		if set[word] {
			found++
		}
	}
	if words == 0 {
		return 1
	}
	return float64(found) / float64(words)
}
