package telemetry

import (
	"strconv"
	"testing"
)

func TestLabelValuesAreBounded(t *testing.T) {
	var tools names
	for i := range maxNames {
		tools.label(strconv.Itoa(i))
	}
	if known, late := tools.label("7"), tools.label("late"); known != "7" || late != "other" {
		t.Errorf("got %q and %q", known, late)
	}
}
