package app

import (
	"context"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"

	"github.com/toolbooth/toolbooth/internal/store/bus"
	"github.com/toolbooth/toolbooth/internal/store/files"
	"github.com/toolbooth/toolbooth/internal/store/keyring"
	"github.com/toolbooth/toolbooth/internal/store/localdb"
	"github.com/toolbooth/toolbooth/internal/store/postgres"
	"github.com/toolbooth/toolbooth/internal/store/ratelimit"
	"github.com/toolbooth/toolbooth/internal/store/redisclient"
)

// filesFolder is in the data folder.
const filesFolder = "files"

// stores are where a node keeps and shares its state.
type stores struct {
	pool *pgxpool.Pool
	// direct is how to reach the database for a session of one's own, which pool may not give.
	direct  *pgxpool.Config
	redis   redis.UniversalClient // Nil for a single process.
	bus     *bus.Bus
	limiter *ratelimit.Limiter
	keyring *keyring.Keyring
	files   *files.Store
}

func openStores(ctx context.Context, settings Settings, undo *cleanup) (*stores, error) {
	pool, direct, err := openDatabase(ctx, settings.Storage, undo)
	if err != nil {
		return nil, err
	}
	var shared redis.UniversalClient
	if settings.RedisURL != "" {
		if shared, err = redisclient.Open(ctx, settings.RedisURL); err != nil {
			return nil, err
		}
		undo.add(func() { _ = shared.Close() })
	}
	messages := redisclient.NewBus(shared)
	undo.add(messages.Close)

	secretKey, err := SecretKeyFile.readOrMake(settings.SecretKey, settings.DataDir)
	if err != nil {
		return nil, err
	}
	keys, err := keyring.Load(ctx, pool, secretKey)
	if err != nil {
		return nil, err
	}
	blobs, err := files.New(files.Config{
		BlobURL: settings.BlobURL, Dir: filepath.Join(settings.DataDir, filesFolder), PublicURL: settings.PublicURL, Keys: keys,
		Retention: time.Duration(settings.Retention), DB: pool,
	})
	if err != nil {
		return nil, err
	}
	undo.add(func() { _ = blobs.Close() })
	return &stores{
		pool: pool, direct: direct, redis: shared, bus: messages, limiter: redisclient.NewLimiter(shared), keyring: keys, files: blobs,
	}, nil
}

func openDatabase(ctx context.Context, storage Storage, undo *cleanup) (*pgxpool.Pool, *pgxpool.Config, error) {
	url := storage.directURL()
	if url == "" {
		embedded, err := localdb.Start(ctx, storage.DataDir)
		if err != nil {
			return nil, nil, err
		}
		undo.add(func() { stopEmbedded(embedded.Stop) })
		url = embedded.URL()
	}
	direct, err := postgres.Open(ctx, url)
	if err != nil {
		return nil, nil, err
	}
	pool := direct
	if storage.DatabaseURL != "" && storage.DatabaseURL != url {
		defer direct.Close()
		if pool, err = postgres.OpenThroughPooler(ctx, storage.DatabaseURL, direct); err != nil {
			return nil, nil, err
		}
	}
	undo.add(pool.Close)
	return pool, direct.Config(), postgres.Migrate(ctx, direct)
}

func stopEmbedded(stop func() error) {
	if err := stop(); err != nil {
		slog.Warn("the embedded PostgreSQL did not stop cleanly", "error", err)
	}
}

func (s *stores) sealURLs(table string) task {
	return func(ctx context.Context) { s.keyring.KeepURLsSealed(ctx, s.pool, table) }
}
