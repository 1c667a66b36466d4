package release

import (
	"regexp"
	"strings"
	"testing"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

var (
	flagInHelp     = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w\[\]-]+=?)`)
	settingInHelp  = regexp.MustCompile(`\(\$(TOOLBOOTH_\w+)\)`)
	commandInHelp  = regexp.MustCompile(`(?m)^  ([a-z][\w-]*(?: [a-z][\w-]*)*)(?: \((\w+)\))?`)
	argumentInHelp = regexp.MustCompile(`(\[?)<[\w-]+>`)
	requiredFlag   = regexp.MustCompile(` (--[\w-]+)`)
)

// readCommands has every command with its arguments, flags and settings, as --help gives them.
func readCommands(t *testing.T, node *e2e.Node) surface {
	s := surface{}
	s.addCommand(t, node, "")
	if _, err := node.CLI("", "--version"); err == nil {
		s.add("toolbooth --version") // The help leaves it out.
	}
	return s
}

func (s surface) addCommand(t *testing.T, node *e2e.Node, words string) {
	command := strings.TrimSpace("toolbooth " + words)
	if s[command] {
		return
	}
	s.add("%s", command)
	help, subcommands, _ := strings.Cut(node.Prints(t, "", append(strings.Fields(words), "--help")...), "\nCommands:\n")
	usage, _, _ := strings.Cut(help, "\n")
	s.addUsage(command, usage)
	for _, match := range flagInHelp.FindAllStringSubmatch(help, -1) {
		if match[1] != "" {
			s.add("%s %s", command, match[1])
		}
		s.add("%s %s", command, match[2])
	}
	for _, match := range settingInHelp.FindAllStringSubmatch(help, -1) {
		s.add("%s $%s", command, match[1])
	}
	for _, match := range commandInHelp.FindAllStringSubmatch(subcommands, -1) {
		if match[2] != "" {
			s.add("toolbooth %s has the alias %s", match[1], match[2])
		}
		s.addCommand(t, node, match[1])
	}
}

func (s surface) addUsage(command, usage string) {
	if strings.Contains(usage, "<command>") {
		return
	}
	for i, match := range argumentInHelp.FindAllStringSubmatch(usage, -1) {
		s.add("%s takes argument %d", command, i+1)
		if match[1] == "" {
			s.add("%sargument %d", command+requires, i+1)
		}
	}
	for _, match := range requiredFlag.FindAllStringSubmatch(usage, -1) {
		s.add("%s", command+requires+match[1])
	}
}
