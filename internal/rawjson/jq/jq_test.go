package jq

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/api/fault"
)

func filter(t *testing.T, source string) (string, error) {
	outputs, err := Filter(t.Context(), source, func(yield func(json.RawMessage, error) bool) {
		for line := range bytes.Lines([]byte(`{"z":9007199254740993,"stars":1,"text":"\u0000😀"}` + "\n" + `{"z":1.10,"stars":5}` +
			"\n" + `{"stars":1}`)) {
			if !yield(line, nil) {
				return
			}
		}
	})
	var joined []string
	for _, output := range outputs {
		joined = append(joined, string(output))
	}
	return strings.Join(joined, " "), err
}

func TestFilter(t *testing.T) {
	t.Setenv("TOOLBOOTH_SECRET_KEY", "secret")
	for source, want := range map[string]string{
		`length`:      `3`,
		`.[0]`:        `{"z":9007199254740993,"stars":1,"text":"\u0000😀"}`,
		`.[].z`:       `9007199254740993 1.10 null`,
		`empty`:       ``,
		`[env, $ENV]`: `[{},{}]`,
		`group_by(.stars) | map({stars: .[0].stars, count: length})`: `[{"stars":1,"count":2},{"stars":5,"count":1}]`,
	} {
		if got, err := filter(t, source); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestFiltersThatFail(t *testing.T) {
	for source, says := range map[string]string{
		`map(`:                              "not valid",
		`input`:                             "not valid",
		`import "a" as a; .`:                "not valid",
		strings.Repeat(" ", 9000):           "longer than",
		`.title`:                            "sees the array of results",
		`reduce range(2000) as $i (1; [.])`: "deeper than 1000",
	} {
		if _, err := filter(t, source); !fault.Is(err, fault.ValidationFailed) || !strings.Contains(err.Error(), says) {
			t.Errorf("%.30s: got %v, want %s", source, err, says)
		}
	}
	if err := CheckFilter(t.Context(), `map(`); !fault.Is(err, fault.ValidationFailed) {
		t.Errorf("checking it: got %v", err)
	}
}

// An endless loop takes five seconds of CPU time, so only the end-to-end suite has one.
func TestFiltersThatRunAway(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the limits")
	}
	for source, says := range map[string]string{
		`"x" * 2000000000`:                   "memory",
		`repeat(1)`:                          "1000000 outputs",
		`def f: 1 + f; f`:                    "The results are kept",
		`reduce range(99) as $i (1; [., .])`: "more than 32 MiB",
	} {
		if _, err := filter(t, source); !fault.Is(err, fault.TooLarge) || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v, want %s", source, err, says)
		}
	}
}

func TestFilterOverManyResults(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads 50 MB")
	}
	const place = `{"id":"p%d","name":"The place at number %[1]d","stars":%d,"address":"%[1]d Bridge Street, Leeds","open":true,` +
		`"location":{"lat":53.8,"lng":-1.55},"tags":["cafe","bakery"],"url":"https://example.com/places/%[1]d","phone":"+44 113 496 0000"}`
	outputs, err := Filter(t.Context(), `group_by(.stars) | map(length)`, func(yield func(json.RawMessage, error) bool) {
		for i := 0; i < 200_000 && yield(fmt.Appendf(nil, place, i, i%2), nil); {
			i++
		}
	})
	if got := fmt.Sprintf("%s", outputs); got != "[[100000,100000]]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestFilterReportsUnreadableResults(t *testing.T) {
	lost := errors.New("lost")
	if _, err := Filter(t.Context(), "length", func(yield func(json.RawMessage, error) bool) { yield(nil, lost) }); !errors.Is(err, lost) {
		t.Errorf("got %v, want the results' error and no count", err)
	}
}

func TestAProgramGivesTheSameInAWorker(t *testing.T) {
	program, err := Compile(`(last(range($steps)) | empty), .none, {n, of: $steps}, (select(.n == 2) | error("Two."))`, "$steps")
	if err != nil {
		t.Fatal(err)
	}
	for _, example := range []struct{ steps, padding int }{{1, 0}, {maxLocalSteps, 0}, {1, maxLocalInputBytes}} {
		inputs := []json.RawMessage{[]byte(`{"n":1.0}` + strings.Repeat(" ", example.padding)), []byte(`{"n":2}`), []byte(`{"n":3}`)}
		steps := fmt.Append(nil, example.steps)
		items, err := program.Items(t.Context(), 9, inputs, steps)
		failure, _ := errors.AsType[*Error](err)
		want := fmt.Sprintf(`[{"n":1.0,"of":%s} {"n":2,"of":%[1]s}]`, steps)
		if got := fmt.Sprintf("%s", items); got != want || failure == nil || *failure != (Error{Message: "Two.", Raised: true}) {
			t.Errorf("%+v: got %s, %v", example, got, err)
		}
		if items, err := program.Items(t.Context(), 2, inputs, steps); len(items) != 2 || err != nil {
			t.Errorf("%+v: got %s, %v; want it to stop before the error", example, items, err)
		}
	}
}

func TestAProgramThatRunsAwayLeavesThisProcess(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the limits")
	}
	program, err := Compile(`[repeat("x" * 100)]`)
	if err == nil {
		_, err = program.First(t.Context(), nil)
	}
	if !fault.Is(err, fault.TooLarge) {
		t.Errorf("got %v", err)
	}
}
