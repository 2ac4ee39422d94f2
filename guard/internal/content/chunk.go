package content

import "sync"

const (
	// bufferSize is how much of a file is in memory at once. It is more than the largest chunk.
	bufferSize = 1 << 20
	// Content up to this size fits in one disk block with its index, so splitting it saves nothing.
	mostUnsplit = 4000
)

// buffers holds *[]byte.
var buffers sync.Pool

// borrowBuffer returns a buffer for reading content of a size. The caller puts it back in buffers.
func borrowBuffer(size int64) *[]byte {
	need := int(min(size, bufferSize))
	if buffer, ok := buffers.Get().(*[]byte); ok && len(*buffer) >= need {
		return buffer
	}
	return new(make([]byte, need))
}

// A chunker finds boundaries that depend only on the bytes just before them, so an insertion moves no others.
// It uses a gear hash, as FastCDC does. Changing it loses sharing with what is stored, but nothing else.
type chunker struct {
	least, most int
	// A boundary is where the hash is below threshold.
	threshold uint64
}

// chunkerFor balances the chunk that an edit adds against the list that it adds too.
func chunkerFor(size int64) chunker {
	average := 64 << 10
	switch {
	case size <= 256<<10:
		average = 2 << 10
	case size <= 1<<20:
		average = 8 << 10
	}
	return chunker{least: average / 2, most: average * 4, threshold: (1<<64 - 1) / uint64(average/2)}
}

// cut returns the length of the first chunk of data, which holds at least c.most bytes or all that are left.
func (c chunker) cut(data []byte) int {
	const window = 64 // the bytes that the hash depends on
	data = data[:min(len(data), c.most)]
	var hash uint64
	for i := c.least - window; i < len(data); i++ {
		if hash = hash<<1 + gear(data[i]); hash < c.threshold && i >= c.least {
			return i + 1
		}
	}
	return len(data)
}

// gear scatters a byte over 64 bits.
func gear(b byte) uint64 {
	x := (uint64(b) + 1) * 0x9e3779b97f4a7c15
	return x ^ x>>29
}
