package images

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
	"github.com/toolbooth/toolbooth/internal/api/ids"
	"github.com/toolbooth/toolbooth/internal/isolation/fair"
	"github.com/toolbooth/toolbooth/internal/network/models"
	"github.com/toolbooth/toolbooth/internal/store/files"
	"github.com/toolbooth/toolbooth/runs"
)

// maxReferenceBytes bounds all of a job's references together.
const maxReferenceBytes = 64 << 20

var jobReference = regexp.MustCompile(`^(?:https?://[^?#]+/v1/images/jobs/)?(run_[0-9a-f]{32})(?:/content)?$`)

func jobID(reference string) (uuid.UUID, bool) {
	if match := jobReference.FindStringSubmatch(reference); match != nil {
		return ids.Parse(match[1], ids.Run)
	}
	return uuid.Nil, false
}

// checkReferences refuses what can be seen to be wrong without a download.
func (g *Generator) checkReferences(ctx context.Context, owner runs.Owner, references []string) error {
	for i, reference := range references {
		var err error
		reference = strings.TrimSpace(reference)
		if run, ok := jobID(reference); ok {
			_, err = g.config.Find(ctx, owner, run)
		} else if files.IsInline(reference) {
			err = checkInline(reference)
		} else {
			_, err = files.ParseAddress(reference)
		}
		if err != nil {
			return atReference(i, err)
		}
	}
	return nil
}

// loadReferences keeps them in the spool, because drawing takes minutes.
func (g *Generator) loadReferences(
	ctx context.Context, owner runs.Owner, references []string, spool *files.Spool,
) (loaded []models.Reference, err error) {
	for i, reference := range references {
		content, err := g.loadReference(ctx, owner, strings.TrimSpace(reference))
		if err != nil {
			return nil, atReference(i, err)
		}
		if spool.Size()+int64(len(content.Data)) > maxReferenceBytes {
			return nil, fault.New(fault.TooLarge,
				"The reference images add up to more than %d MiB. Use fewer or smaller ones.", maxReferenceBytes>>20)
		}
		spooled, err := spool.Add(bytes.NewReader(content.Data))
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("image-%d.%s", i+1, strings.TrimPrefix(content.Type, "image/"))
		loaded = append(loaded, models.Reference{Name: name, ContentType: content.Type, Content: spooled})
	}
	return loaded, fair.Reserve(ctx, 0)
}

func (g *Generator) loadReference(ctx context.Context, owner runs.Owner, reference string) (files.Content, error) {
	if run, ok := jobID(reference); ok {
		image, err := g.config.Find(ctx, owner, run)
		if err != nil {
			return files.Content{}, err
		}
		reference = g.config.Files.Link(image.File())
	}
	content, err := g.config.Files.Load(ctx, g.web, reference)
	if err != nil {
		return content, err
	}
	return content, checkType(content.Type)
}

func checkInline(reference string) error {
	contentType, err := files.InlineType(reference)
	if err != nil {
		return err
	}
	return checkType(contentType)
}

func checkType(contentType string) error {
	switch contentType {
	case "image/png", "image/jpeg", "image/webp":
		return nil
	}
	kind, _, _ := strings.Cut(contentType, ";")
	return fault.New(fault.Unsupported,
		"This is %s, not a PNG, JPEG or WebP image. Convert it, or give the address of the picture itself.", kind)
}

func atReference(index int, err error) error {
	placed := *fault.From(err)
	placed.Message = fmt.Sprintf("images[%d]: %s", index, placed.Message)
	return &placed
}
