package files

import (
	"bytes"
	"context"
	"io"

	"github.com/google/uuid"

	"github.com/toolbooth/toolbooth/internal/api/fault"
)

// Variant returns the one other form of a run's small file, with its content. It is made on first use,
// so that asking again stores nothing more, and it goes when the original does.
func (s *Store) Variant(ctx context.Context, run uuid.UUID, original File, derive func([]byte) ([]byte, error)) (File, []byte, error) {
	variant := original
	// The first half of an id holds its time, and the second is random.
	for i := 9; i < len(variant.ID); i++ {
		variant.ID[i] ^= 0xff
	}
	content, err := s.readAll(ctx, variant.ID)
	if fault.Is(err, fault.NotFound) {
		if content, err = s.readAll(ctx, original.ID); err == nil {
			content, err = derive(content)
		}
		if err == nil {
			_, err = s.write(ctx, variant, bytes.NewReader(content))
		}
		if err == nil {
			s.assign(ctx, variant.ID, run)
		}
	}
	variant.Bytes = int64(len(content))
	return variant, content, err
}

func (s *Store) readAll(ctx context.Context, id uuid.UUID) ([]byte, error) {
	reader, err := s.Open(ctx, id)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }()
	return io.ReadAll(reader)
}
