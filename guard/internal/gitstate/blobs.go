package gitstate

import (
	"bufio"
	"io"
	"strconv"
	"strings"
)

// SplitBlobs returns the n blobs in the output of `git cat-file --batch=%(objectsize)`. One that git lacks is nil.
func SplitBlobs(output io.ReaderAt, n int) []*io.SectionReader {
	// Each blob is its size on a line, its bytes, and a line feed. A missing one is only a line.
	const longestLine = 128
	blobs := make([]*io.SectionReader, n)
	var offset int64
	for i := range blobs {
		header, _ := bufio.NewReaderSize(io.NewSectionReader(output, offset, longestLine), longestLine).ReadString('\n')
		offset += int64(len(header))
		if size, err := strconv.ParseInt(strings.TrimSpace(header), 10, 64); err == nil {
			blobs[i] = io.NewSectionReader(output, offset, size)
			offset += size + 1
		}
	}
	return blobs
}
