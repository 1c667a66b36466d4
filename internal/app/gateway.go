package app

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/dashboard"
	"github.com/toolbooth/toolbooth/internal/gateway"
	"github.com/toolbooth/toolbooth/internal/gateway/local"
	"github.com/toolbooth/toolbooth/internal/gateway/toolsets"
)

// GatewaySettings bring the operator's own MCP servers.
type GatewaySettings struct {
	ServersFile     string        `help:"A file of MCP servers, such as the .mcp.json of Claude Code, Claude Desktop, Cursor or VS Code. Every account with a key may use them."`
	MaxLocalServers int           `default:"64" help:"How many commands of the servers file may run at once on one node."`
	LocalServerIdle time.Duration `default:"10m" help:"How long such a command keeps running without a request."`
}

type gatewayFeature struct {
	feature
	registry *gateway.Registry
	toolsets *toolsets.Directory
}

func newGateway(ctx context.Context, c *core) (gatewayFeature, error) {
	children := local.NewPool(c.DataDir, local.Limits{MaxChildren: c.MaxLocalServers, Idle: c.LocalServerIdle})
	registry := gateway.New(gateway.Config{
		Pool: c.pool, Generation: c.table.Generation, Directory: c.directory,
		Keys: c.keyring, Vault: c.vault, Egress: c.guard, PublicURL: c.PublicURL, ServersFile: c.ServersFile, Children: children,
	})
	gateway.AddOperations(c.table, registry)
	signedIn := func(r *http.Request) []uuid.UUID { return dashboard.MembersOf(c.table, c.OIDCOnly, r) }
	made := gatewayFeature{registry: registry, toolsets: toolsets.AddOperations(c.table), feature: feature{
		routes: func(mux *http.ServeMux) {
			mux.Handle("GET "+gateway.CallbackPath, gateway.SignInCallback(registry, c.gate, signedIn))
			mux.HandleFunc("GET "+gateway.ClientDocumentPath, registry.ServeClientDocument)
		},
		tasks: []task{registry.KeepSynced, c.sealURLs("servers"), children.KeepTidy},
		close: children.Close,
	}}
	if c.ServersFile == "" {
		made.off = []string{"Local MCP servers: Set TOOLBOOTH_SERVERS_FILE."}
	}
	apply, err := registry.Reread(ctx)
	if err == nil {
		err = apply()
	}
	return made, err
}

func (s GatewaySettings) check() error {
	if s.MaxLocalServers < 1 || s.LocalServerIdle <= 0 {
		return errors.New("TOOLBOOTH_MAX_LOCAL_SERVERS and TOOLBOOTH_LOCAL_SERVER_IDLE must be above zero; the defaults are 64 and 10m")
	}
	return nil
}
