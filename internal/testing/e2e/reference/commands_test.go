package reference

import (
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/tidwall/gjson"

	"github.com/toolbooth/toolbooth/internal/app"
	"github.com/toolbooth/toolbooth/internal/testing/e2e"
)

var variableInHelp = regexp.MustCompile(`\(\$(TOOLBOOTH_\w+)\)`)

func writeSettings(t *testing.T, n *e2e.Node, p *page) {
	p.paragraph("# Settings reference")
	p.paragraph("Every setting of `toolbooth serve` and `toolbooth worker`. " +
		"Each is a variable and a flag: `TOOLBOOTH_DATA_DIR` is `--data-dir`, and the flag wins.")
	p.table("Variable", "Default", "Meaning")
	// The help has the names as the binary reads them, in the order of the flags.
	variables := variableInHelp.FindAllStringSubmatch(n.Prints(t, "", "serve", "--help"), -1)
	flags := kong.Must(&app.Settings{}, kong.NoDefaultHelp()).Model.Flags
	if len(variables) != len(flags) {
		t.Fatalf("serve --help names %d variables for %d settings", len(variables), len(flags))
	}
	for i, flag := range flags {
		p.row(code(variables[i][1]), code(flag.Default), flag.Help)
	}
}

func writeSnippets(t *testing.T, n *e2e.Node, p *page) {
	p.paragraph("# Connecting a client")
	p.paragraph("What to run or save to connect each MCP client. " +
		"`toolbooth connect CLIENT` and the dashboard print the same with your server's address, " +
		"and `--server ID` gives a [remote server's](servers.md) endpoint in place of `/mcp`.")
	p.paragraph("Most clients read the key from their environment, so first run `export TOOLBOOTH_API_KEY=tb-YOUR-KEY`. " +
		"[Clients](clients.md) says which have been tested.")
	for _, snippet := range gjson.Parse(n.Prints(t, "", "connect", "--json", "--url", "http://127.0.0.1:8080")).Array() {
		text := snippet.Get("text").Str
		if strings.Contains(snippet.Get("where").Str, "HTTPS") {
			text = strings.Replace(text, "http://127.0.0.1:8080", "https://tools.example.com", 1)
		}
		p.paragraph("## %s", snippet.Get("title").Str)
		p.paragraph("`toolbooth connect %s`. %s", snippet.Get("client").Str, snippet.Get("where").Str)
		p.paragraph("```%s\n%s\n```", snippet.Get("language").Str, text)
	}
}

func TestConnectPrintsASnippetAloneAndNamesAMistake(t *testing.T) {
	t.Parallel()
	upstream := e2e.NewUpstream(t)
	n := e2e.Start(t, upstream.Options())
	server := upstream.Register(t, n, "greeter")
	if saved := n.Prints(t, "", "connect", "cursor", "--server", server); !gjson.Valid(saved) || gjson.Get(saved, "mcpServers.greeter.url").
		Str != n.URL+"/v1/mcp/"+server {
		t.Errorf("the file would hold:\n%s", saved)
	}
	e2e.WantPhrases(t, n.Prints(t, "", "connect", "claude-desktop"), "Bearer tb-YOUR-KEY")
	e2e.WantPhrases(t, n.Prints(t, "", "connect", "chatgpt"), n.URL+"/mcp/connect")
	e2e.WantPhrases(t, n.Prints(t, "", "connect"), "vscode", "VS Code")
	for phrase, args := range map[string][]string{
		"choose one of claude-code": {"connect", "claude"},
		"NOT_FOUND":                 {"connect", "cursor", "--server", "srv_0"},
		"TOOLBOOTH_URL":             {"connect", "cursor", "--url", "localhost:8080"},
	} {
		if _, err := n.CLI("", args...); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%v gives %v, want %q", args, err, phrase)
		}
	}
}
