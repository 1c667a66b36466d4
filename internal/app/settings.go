package app

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/toolbooth/toolbooth/internal/api/usd"
	"github.com/toolbooth/toolbooth/internal/store/localdb"
)

// Settings are the flags of serve and worker. Each is also a variable: --data-dir is TOOLBOOTH_DATA_DIR.
type Settings struct {
	Addr      string `default:"127.0.0.1:8080" help:"The address to listen on."`
	PublicURL string `help:"The URL at which users reach the server: the base of links, and what Host and Origin are checked against. Default: from --addr."`
	Storage
	RedisURL    string `help:"Redis, for several nodes. Default: none, and then one process has the database to itself."`
	OperatorKey string `help:"The operator's key, of 32 characters or more. Default: generated into the data folder."`

	EgressAllow      []string      `help:"Private CIDRs or host:port pairs that users' URLs may reach, comma-separated."`
	TrustedProxies   []string      `help:"Addresses or CIDRs of the proxies whose X-Forwarded-For is believed, comma-separated."`
	KeylessRateLimit int           `default:"120" help:"Requests a minute from one address without a valid key. 0 for no limit."`
	UnpaidAllowance  usd.Amount    `default:"1" help:"Dollars an hour of providers' work that one account may leave unpaid, as by cancelling. 0 for no limit."`
	FreeStorageMB    uint32        `name:"free-storage-mb" default:"128" help:"MiB an hour of large inputs and results that one account may store in uncharged runs. 0 for no limit."`
	Lease            time.Duration `default:"30s" help:"How long a silent node keeps its runs."`
	ShutdownGrace    time.Duration `default:"5m" help:"How long SIGTERM lets runs in progress finish. Later ones are left for another node, or the next start."`
	WorkerAddr       string        `help:"Where a worker serves /healthz, /readyz and /metrics. Default: nowhere."`
	LogFormat        string        `default:"text" enum:"text,json" help:"text or json."`
	LogLevel         slog.Level    `default:"info" help:"debug, info, warn or error."`

	OpenAIAPIKey  string `name:"openai-api-key" help:"Switches on images, and the browser agent's OpenAI models."`
	OpenAIBaseURL string `name:"openai-base-url" help:"OpenAI's API or a compatible one, ending in /v1."`

	CallLogSettings
	CatalogSettings
	GatewaySettings
	WebSettings
	ImageSettings
	BrowserSettings
	FinanceSettings
	MailSettings
	DashboardSettings
}

// Storage says where the data is. Maintenance commands take these settings too.
type Storage struct {
	DataDir           string `help:"Holds the embedded database, files and generated keys. Default: the user's data folder."`
	DatabaseURL       string `help:"PostgreSQL. Default: a private one in the data folder."`
	DirectDatabaseURL string `help:"PostgreSQL itself, when --database-url names a pooler: for migrations, backups, holds and leases. Default: --database-url."`
	BlobURL           string `help:"Where files go, as file:// or s3://. Default: the data folder."`
	SecretKey         string `help:"Encrypts stored secrets; 32 characters or more, the same on every node. Default: generated into the data folder."`
}

// Dir is the data folder, given or default.
func (s Storage) Dir() (string, error) {
	if s.DataDir == "" {
		return localdb.DefaultDataDir()
	}
	return filepath.Abs(s.DataDir)
}

// directURL reaches the database without a pooler. It is empty for the embedded one.
func (s Storage) directURL() string { return cmp.Or(s.DirectDatabaseURL, s.DatabaseURL) }

const minLease = 500 * time.Millisecond

func (s *Settings) check() error {
	if s.DirectDatabaseURL != "" && s.DatabaseURL == "" {
		return errors.New("TOOLBOOTH_DIRECT_DATABASE_URL is for when TOOLBOOTH_DATABASE_URL names a pooler; set that one too, or alone")
	}
	if _, _, err := net.SplitHostPort(s.Addr); err != nil {
		return fmt.Errorf("TOOLBOOTH_ADDR is %q; give a host and port such as 127.0.0.1:8080, or :8080 for every address", s.Addr)
	}
	s.PublicURL = strings.TrimRight(strings.TrimSpace(s.PublicURL), "/")
	public, err := url.Parse(s.PublicURL)
	switch {
	case s.PublicURL != "" && (err != nil || public.Host == "" ||
		s.PublicURL != "http://"+public.Host && s.PublicURL != "https://"+public.Host):
		return fmt.Errorf("TOOLBOOTH_PUBLIC_URL is %q; give a scheme and a host with no path, such as https://tools.example.com",
			s.PublicURL)
	case s.Lease < minLease:
		return fmt.Errorf("TOOLBOOTH_LEASE is %s; give at least %s, and best 30s", s.Lease, minLease)
	case s.UnpaidAllowance.Sign() < 0:
		return errors.New("TOOLBOOTH_UNPAID_ALLOWANCE is negative; give 0 for no limit")
	case s.KeylessRateLimit < 0:
		return errors.New("TOOLBOOTH_KEYLESS_RATE_LIMIT is negative; give 0 for no limit")
	}
	return s.GatewaySettings.check()
}

// LocalURL is how this machine reaches a server that listens on addr.
func LocalURL(addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	if net.ParseIP(host).IsUnspecified() {
		host = ""
	}
	return "http://" + net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
}

// checkBaseURL does not quote the value, which may hold a password.
func checkBaseURL(setting, value string) error {
	address, err := url.Parse(value)
	isWeb := err == nil && address.Host != "" && (address.Scheme == "https" || address.Scheme == "http")
	if value != "" && !isWeb {
		return fmt.Errorf("%s is not a web address; give one that starts with https:// or http://", setting)
	}
	return nil
}
