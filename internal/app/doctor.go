package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/trial"
	"github.com/toolbooth/toolbooth/internal/app/doctor"
	"github.com/toolbooth/toolbooth/internal/store/redisclient"
)

// addDoctor's operation tries the stores, then what the features depend on, then providers' keys.
func addDoctor(c *core, ofFeatures []doctor.Probe, off []string) {
	probes := []doctor.Probe{probe("PostgreSQL", c.pool.Ping)}
	if c.redis != nil {
		probes = append(probes, probe("Redis", func(ctx context.Context) error { return redisclient.Ping(ctx, c.redis) }))
	}
	probes = append(probes, probe("File store", c.tryFiles))
	doctor.AddOperation(c.table, slices.Concat(probes, ofFeatures, c.keyProbes()), off)
}

// probe is for a part of the installation, whose errors the operator may read in full.
func probe(name string, try func(context.Context) error) doctor.Probe {
	return func(ctx context.Context) []trial.Result {
		err := try(ctx)
		if err != nil {
			err = fmt.Errorf("failed: %w", fault.Cause(err))
		}
		return []trial.Result{{Name: name, Err: err}}
	}
}

func (c *core) tryFiles(ctx context.Context) error {
	file, err := c.files.Put(ctx, "doctor.txt", "text/plain", strings.NewReader("A trial of the file store."))
	if err != nil {
		return err
	}
	stored, err := c.files.Open(ctx, file.ID)
	if err != nil {
		return err
	}
	return errors.Join(stored.Close(), c.files.Delete(ctx, file.ID))
}
