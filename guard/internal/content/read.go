package content

import (
	"bytes"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"slices"
)

// Reader returns a reader of content, which is valid until the store is closed. If the content is absent, the
// error matches [fs.ErrNotExist]. If it is damaged, the reader fails instead of returning its last part.
func (s *Store) Reader(id ID) (io.ReadCloser, error) {
	found, ok := s.locateAfresh(id)
	if ok && slices.ContainsFunc(found.parts, func(o object) bool { return o.path == "" }) {
		if err := s.Flush(false); err != nil {
			return nil, err
		}
		found, ok = s.locate(id)
	}
	if !ok {
		return nil, fmt.Errorf("stored content %s: %w", id, fs.ErrNotExist)
	}
	return &reader{id: id, parts: found.parts, sum: newHash(found.size)}, nil
}

// ReadAll returns content.
func (s *Store) ReadAll(id ID) ([]byte, error) {
	r, err := s.Reader(id)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var data bytes.Buffer
	if _, err := data.ReadFrom(r); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

type reader struct {
	id    ID
	parts []object
	packs packReader
	sum   hash.Hash
	// unread is the rest of the part in buffer.
	buffer, unread []byte
	err            error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.err = r.nextPart()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *reader) nextPart() (err error) {
	if len(r.parts) > 0 {
		if r.buffer, err = r.packs.read(r.parts[0], r.buffer); err != nil {
			return err
		}
		r.sum.Write(r.buffer)
		r.parts = r.parts[1:]
	}
	if len(r.parts) == 0 {
		if idOf(r.sum) != r.id {
			return fmt.Errorf("stored content %s %w", r.id, errDamaged)
		}
		err = io.EOF
	}
	r.unread = r.buffer
	return err
}

func (r *reader) Close() error {
	r.packs.close()
	return nil
}
