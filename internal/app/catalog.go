package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/browser"
	"github.com/toolbooth/toolbooth/catalog"
	"github.com/toolbooth/toolbooth/images"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/runs"
	"github.com/toolbooth/toolbooth/webtools"
)

// CatalogSettings say where tools come from, and how they are searched.
type CatalogSettings struct {
	CatalogDir     string `help:"A folder of more tool files."`
	CatalogBuiltin bool   `default:"true" negatable:"" help:"Whether the shipped tools load."`
	SourceSettings

	EmbeddingsModel   string `help:"An embeddings model whose ranking joins tool search. Default: none, and search goes by words."`
	EmbeddingsBaseURL string `help:"The OpenAI-compatible API of the embeddings model, ending in /v1. Default: --openai-base-url."`
	EmbeddingsAPIKey  string `help:"The key for the embeddings model. Default: --openai-api-key, unless the model has its own base URL."`
}

// SourceSettings are what tool files need to run. The commands that check and import files take them too.
type SourceSettings struct {
	ApifyToken   string `help:"Switches on the tools that run on Apify."`
	ApifyBaseURL string `help:"Apify's API. Default: its own."`
	Contact      string `help:"An email address for the User-Agent of catalog tools. Switches on the SEC's."`
}

// Options are those of a catalog that has no tools yet.
func (s SourceSettings) Options() (catalog.Options, error) {
	return catalog.Options{
		Apify: catalog.Provider{Key: s.ApifyToken, BaseURL: s.ApifyBaseURL},
		Getenv: func(name string) string {
			if name == "TOOLBOOTH_CONTACT" {
				return s.Contact
			}
			return os.Getenv(name)
		},
	}, checkBaseURL("TOOLBOOTH_APIFY_BASE_URL", s.ApifyBaseURL)
}

// IsOwnTool reports whether an id belongs to one of the server's features, so that no tool file may take it.
func IsOwnTool(id string) bool {
	return id == webtools.SearchID || id == webtools.FetchID || id == images.ToolID || browser.IsTool(id)
}

// embeddings sends OpenAI's key only to OpenAI's address.
func (s *Settings) embeddings() (catalog.Embeddings, error) {
	model := catalog.Embeddings{Model: s.EmbeddingsModel, Provider: catalog.Provider{Key: s.EmbeddingsAPIKey, BaseURL: s.EmbeddingsBaseURL}}
	if model.BaseURL == "" {
		model.BaseURL = s.OpenAIBaseURL
		if model.Key == "" {
			model.Key = s.OpenAIAPIKey
		}
	}
	switch {
	case model.Model == "" && s.EmbeddingsBaseURL+s.EmbeddingsAPIKey != "":
		return model, errors.New("the embeddings settings name no model; set TOOLBOOTH_EMBEDDINGS_MODEL too")
	case model.Model != "" && model.Provider == catalog.Provider{}:
		return model, errors.New("TOOLBOOTH_EMBEDDINGS_MODEL has no provider; set TOOLBOOTH_EMBEDDINGS_BASE_URL, " +
			"or TOOLBOOTH_OPENAI_API_KEY for one of OpenAI's")
	}
	return model, checkBaseURL("TOOLBOOTH_EMBEDDINGS_BASE_URL", s.EmbeddingsBaseURL)
}

// newCatalog offers the tool files beside the features' own tools and remote servers'.
func newCatalog(ctx context.Context, c *core, own []*runs.Tool, remote ops.RemoteTools) (feature, error) {
	options, err := c.SourceSettings.Options()
	if err != nil {
		return feature{}, err
	}
	if options.Embeddings, err = c.embeddings(); err != nil {
		return feature{}, err
	}
	options.Dir = c.CatalogDir
	options.Builtin = c.CatalogBuiltin
	options.Tools = own
	options.Guard = c.guard
	options.Limiter = c.limiter
	options.Pool = c.pool
	options.Files = c.files
	tools, err := catalog.New(options)
	if err != nil {
		return feature{}, err
	}
	follow, err := tools.AddOperations(ctx, c.table, remote)
	if err != nil {
		return feature{}, err
	}
	return feature{tasks: []task{follow}, off: toolsOff(tools.All(), own)}, nil
}

// toolsOff gives a line for each reason. A feature that lacks a setting has its own line.
func toolsOff(all, ofFeatures []*runs.Tool) (lines []string) {
	const mostNamed = 3
	var reasons []string
	ids := map[string][]string{}
	for _, tool := range all {
		if tool.Off == "" ||
			slices.ContainsFunc(ofFeatures, func(own *runs.Tool) bool { return own.ID == tool.ID && own.Off == tool.Off }) {
			continue
		}
		if ids[tool.Off] == nil {
			reasons = append(reasons, tool.Off)
		}
		ids[tool.Off] = append(ids[tool.Off], tool.ID)
	}
	for _, reason := range reasons {
		named := strings.Join(ids[reason][:min(len(ids[reason]), mostNamed)], ", ")
		if more := len(ids[reason]) - mostNamed; more > 0 {
			named += fmt.Sprintf(" and %d more", more)
		}
		lines = append(lines, named+": "+reason)
	}
	return lines
}
