package catalog

import (
	"errors"
	"fmt"
	"strings"

	"github.com/toolbooth/toolbooth/catalog/internal/toolfile"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/runs"
)

// attachScript makes the tool a composite one.
func (l *loader) attachScript(tool *runs.Tool, file *toolfile.File) error {
	err := l.scripts.Composite(tool, file.Script, *file.MaxCost)
	if problem, explained := errors.AsType[*fault.Error](err); explained {
		return file.Errorf("/script", "%s", strings.Replace(problem.Message, " Nothing ran.", "", 1))
	}
	return err
}

// switchOffComposites goes round until nothing changes, since one may need another. Each round switches at least one off.
func (s *snapshot) switchOffComposites() {
	for changed := true; changed; {
		changed = false
		for place, entry := range s.entries {
			tool := s.offWithout(entry.needs, s.tools[place])
			changed = changed || tool != s.tools[place]
			s.tools[place] = tool
		}
	}
}

// offWithout gives the tool itself, or a copy that is off if one that it needs is off or not there.
func (s *snapshot) offWithout(needs []string, tool *runs.Tool) *runs.Tool {
	for _, id := range needs {
		needed, found := s.places[id]
		if tool.Off != "" || found && s.tools[needed].Off == "" {
			continue
		}
		off := *tool
		off.Off = fmt.Sprintf("It needs %s, which this server does not have.", id)
		if found {
			off.Off = fmt.Sprintf("It needs %s, which is off. %s", id, s.tools[needed].Off)
		}
		return &off
	}
	return tool
}
