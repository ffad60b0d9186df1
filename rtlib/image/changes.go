package image

import (
	"io"
	"slices"
)

// changes is a stream as it differs from the basis.
type changes struct {
	pieces []piece
	packer *packer
	spool  Spool // nil if new bytes go straight to the packer
}

// A piece is a range of the basis, or else the next of the new bytes.
type piece struct {
	reused         bool
	offset, length int64
}

func (c *changes) Reuse(offset, length int64) error {
	c.pieces = append(c.pieces, piece{true, offset, length})
	return nil
}

func (c *changes) Add(data []byte) error {
	c.pieces = append(c.pieces, piece{length: int64(len(data))})
	if c.spool == nil {
		return c.packer.add(data)
	}
	_, err := c.spool.Write(data)
	return err
}

// store finishes writing the new bytes, and returns where the whole stream is.
func (c *changes) store(basis *table) (extents []extent, err error) {
	if c.spool != nil {
		if err := c.emptySpool(); err != nil {
			return nil, err
		}
	}
	if err := c.packer.close(); err != nil {
		return nil, err
	}
	added := &table{starts: []int64{0}}
	for i, pack := range c.packer.packs {
		added.Extents = append(added.Extents, extent{pack, 0, pack.Size})
		added.starts = append(added.starts, added.starts[i]+int64(pack.Size))
	}
	var placed int64
	for _, piece := range c.pieces {
		from := basis
		if !piece.reused {
			from, piece.offset, placed = added, placed, placed+piece.length
		}
		for e := range from.span(piece.offset, piece.length) {
			extents = join(extents, e)
		}
	}
	return extents, nil
}

func (c *changes) emptySpool() error {
	var buffer []byte
	var offset int64
	for _, piece := range c.pieces {
		if piece.reused {
			continue
		}
		buffer = slices.Grow(buffer[:0], int(piece.length))[:piece.length]
		if _, err := io.ReadFull(io.NewSectionReader(c.spool, offset, piece.length), buffer); err != nil {
			return err
		}
		if err := c.packer.add(buffer); err != nil {
			return err
		}
		offset += piece.length
	}
	return nil
}

// join adds an extent, as part of the last if it goes on from there.
func join(extents []extent, e extent) []extent {
	if n := len(extents) - 1; n >= 0 && extents[n].Pack == e.Pack && extents[n].From+extents[n].Length == e.From {
		extents[n].Length += e.Length
		return extents
	}
	return append(extents, e)
}
