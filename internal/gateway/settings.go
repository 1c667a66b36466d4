package gateway

import (
	"context"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/billing"
	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/identity/vault"
	"github.com/toolbooth/toolbooth/internal/ops"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/text/redact"
)

const (
	defaultTimeout      = 50 * time.Second
	maxTimeoutSeconds   = 900
	defaultSyncInterval = time.Hour
	minSyncSeconds      = 60
	maxSyncSeconds      = 30 * 24 * 3600
	maxURLBytes         = 2000
	maxTextBytes        = 16 << 10
)

// serverSettings are what an owner chooses. Nil leaves one as it is.
type serverSettings struct {
	serverTerms
	url *string
	// teams are the TeamIDs, parsed.
	teams []uuid.UUID
}

func (s serverSettings) apply(ctx context.Context, db postgres.DB, caller Caller, server *Server) error {
	for _, step := range []func(*Server) error{s.applyAddress, s.applyAccess, s.applyTimes, s.applyAllow, s.applyCost} {
		if err := step(server); err != nil {
			return err
		}
	}
	if s.Instructions != nil {
		server.Instructions = *s.Instructions
		if len(server.Instructions) > maxTextBytes {
			return fault.Invalid("instructions is longer than %d bytes. Shorten it.", maxTextBytes)
		}
	}
	if s.Price != nil {
		if err := checkPrice(caller, *s.Price); err != nil {
			return err
		}
		server.Price = *s.Price
	}
	if s.ReadPrice != nil {
		if err := checkPrice(caller, billing.Price{PerCall: *s.ReadPrice}); err != nil {
			return err
		}
		server.ReadPrice = *s.ReadPrice
	}
	if len(s.TeamIDs) == 0 {
		return nil
	}
	var known int
	err := db.QueryRow(ctx, `SELECT count(*) FROM teams WHERE id = ANY ($1) AND account_id = $2 AND removed_at IS NULL`,
		server.TeamIDs, server.AccountID).Scan(&known)
	if err == nil && known < len(server.TeamIDs) {
		return fault.New(fault.NotFound, "team_ids names a team that this account does not have. GET /v1/teams lists them.").
			ForPeople("team_ids", "One of them has been removed. Clear its box.")
	}
	return err
}

func (s serverSettings) applyCost(server *Server) error {
	ops.Apply(&server.Cost, s.Cost)
	return checkCost(server, s.Cost)
}

func (s serverSettings) applyAllow(server *Server) (err error) {
	if s.Allow != nil {
		server.Allow, err = normalizeAllow(s.Allow)
	}
	return err
}

func (s serverSettings) applyAddress(server *Server) error {
	if server.fromFile() && server.URL == "" {
		return nil
	}
	// A URL that comes back as it was shown stays as it is.
	if s.url != nil && strings.TrimSpace(*s.url) != redact.URL(server.URL) {
		server.URL = strings.TrimSpace(*s.url)
		if err := redact.CheckWhole(server.URL); err != nil {
			return err
		}
	}
	address, err := parseURL("url", server.URL)
	if err != nil {
		return err
	}
	if s.Name != nil {
		server.Name = strings.TrimSpace(*s.Name)
	} else if server.Name == "" {
		server.Name = nameAfter(address)
	}
	if !ids.IsName(server.Name) {
		return fault.Invalid("A server's name is 1 to 40 letters, digits, dashes or underscores, such as linear: " +
			"its tools become name.tool.")
	}
	if s.Auth != nil {
		server.secretIDs = nil
		server.Auth, err = s.Auth.normalized()
	}
	return err
}

func (s serverSettings) applyAccess(server *Server) error {
	switch {
	case s.Access != nil:
		server.Access = *s.Access
	case len(s.TeamIDs) > 0:
		server.Access = ChosenTeams
	}
	if s.TeamIDs != nil || server.Access != ChosenTeams {
		server.TeamIDs = []uuid.UUID{}
	}
	for _, team := range s.teams {
		if !slices.Contains(server.TeamIDs, team) {
			server.TeamIDs = append(server.TeamIDs, team)
		}
	}
	switch {
	case !slices.Contains([]Access{OwnerOnly, ChosenTeams, WholeAccount}, server.Access):
		return fault.Invalid("access is %q, %q or %q.", OwnerOnly, ChosenTeams, WholeAccount)
	case server.AccountID == uuid.Nil && server.Access != WholeAccount:
		return fault.Invalid("The operator's servers are open to everyone. To limit one, register it with an account_id.")
	case (server.Access == ChosenTeams) != (len(server.TeamIDs) > 0):
		return fault.Invalid("access %q and team_ids go together: give both, or another access without team_ids.", ChosenTeams).
			ForPeople("team_ids", "Tick at least one, or choose otherwise who may use the server.")
	}
	return nil
}

func (s serverSettings) applyTimes(server *Server) error {
	if seconds := s.Timeout; seconds != nil {
		if *seconds < 1 || *seconds > maxTimeoutSeconds {
			return fault.Invalid("timeout_seconds is from 1 to %d.", maxTimeoutSeconds)
		}
		server.Timeout = time.Duration(*seconds) * time.Second
	}
	if seconds := s.SyncInterval; seconds != nil {
		if *seconds != 0 && (*seconds < minSyncSeconds || *seconds > maxSyncSeconds) {
			return fault.Invalid("sync_interval_seconds is from %d to %d, or 0 for never.", minSyncSeconds, maxSyncSeconds)
		}
		server.SyncInterval = time.Duration(*seconds) * time.Second
	}
	return nil
}

func checkPrice(caller Caller, price billing.Price) error {
	if !caller.Operator {
		return fault.New(fault.Forbidden, "Only the operator sets a price. Leave price out.")
	}
	if price.PerCall.Sign() < 0 || price.PerResult.Sign() < 0 {
		return fault.Invalid("A price cannot be negative. Use 0 for free.")
	}
	return nil
}

func parseURL(field, text string) (*url.URL, error) {
	if _, web := vault.Origin(text); !web || len(text) > maxURLBytes {
		return nil, fault.Invalid("%s is an address that starts with https:// or http://, such as https://mcp.example.com/mcp. "+
			"A local command goes in the operator's TOOLBOOTH_SERVERS_FILE.", field)
	}
	address, err := url.Parse(text)
	if err == nil && address.User != nil {
		return nil, fault.Invalid("%s holds a user name or password. Save it with POST /v1/secrets and name it in auth.", field).
			ForPeople(field, "It holds a user name or password. Leave that out, and give it as the server's token.")
	}
	return address, err
}

// nameAfter gives linear for mcp.linear.app, and server-3001 for 10.0.0.7:3001.
func nameAfter(address *url.URL) string {
	if _, err := netip.ParseAddr(address.Hostname()); err != nil && address.Hostname() != "localhost" {
		for label := range strings.SplitSeq(strings.ToLower(address.Hostname()), ".") {
			if !slices.Contains([]string{"mcp", "api", "www"}, label) {
				return label
			}
		}
	}
	return strings.TrimSuffix("server-"+address.Port(), "-")
}
