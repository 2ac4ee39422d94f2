package content

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"strconv"
)

// ErrChanged says that a file shrank while it was being read.
var ErrChanged = errors.New("changed while it was being read")

// An ID names content. It is git's blob id, so a committed file can be left to git.
type ID [sha1.Size]byte

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// IsZero reports whether id is the zero value, which names no content.
func (id ID) IsZero() bool { return id == ID{} }

func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

func (id *ID) UnmarshalText(text []byte) error {
	decoded, err := hex.AppendDecode(nil, text)
	if err != nil || len(decoded) != len(id) {
		return fmt.Errorf("%q is not a content id", text)
	}
	*id = ID(decoded)
	return nil
}

// Sum returns the id of data.
func Sum(data []byte) ID {
	sum := newHash(int64(len(data)))
	sum.Write(data)
	return idOf(sum)
}

// SumFile returns the id of a file's first size bytes. It stores nothing.
func SumFile(file *os.File, size int64) (ID, error) {
	sum := newHash(size)
	buffer := borrowBuffer(size)
	defer buffers.Put(buffer)
	for offset := int64(0); offset < size; {
		part := (*buffer)[:min(size-offset, bufferSize)]
		if err := readAt(file, part, offset); err != nil {
			return ID{}, err
		}
		sum.Write(part)
		offset += int64(len(part))
	}
	return idOf(sum), nil
}

func newHash(size int64) hash.Hash {
	sum := sha1.New()
	sum.Write(append(strconv.AppendInt([]byte("blob "), size, 10), 0))
	return sum
}

func idOf(sum hash.Hash) ID { return ID(sum.Sum(nil)) }

// readAt fills part from a file that the caller found to be long enough.
func readAt(file *os.File, part []byte, offset int64) error {
	_, err := file.ReadAt(part, offset)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s %w", file.Name(), ErrChanged)
	}
	return err
}
