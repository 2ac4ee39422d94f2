package files

import (
	"cmp"
	"path"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// runForcedCompressor records the files that gzip and its like replace, which they do only if forced.
func runForcedCompressor(c *invoke.Call) {
	program := c.Paths.Base(c.Words[0].Text)
	for _, name := range c.Values.Each(c.Args.Texts()...) {
		extension := path.Ext(name)
		switch stem := strings.TrimSuffix(name, extension); {
		case !c.Args.Has("--decompress") && !match.Any("un*|gunzip|bunzip2", program):
			replaceExisting(c, name+cmp.Or(c.Args.Value("--suffix"), compressedSuffix(program)))
		case match.Any(".tgz|.taz|.tbz|.tbz2|.txz|.tlz|.tzst", extension):
			replaceExisting(c, stem+".tar")
		case extension != "":
			replaceExisting(c, stem)
		}
	}
}

func compressedSuffix(program string) string {
	for _, format := range [][2]string{
		{"*bzip2", ".bz2"}, {"xz", ".xz"}, {"lzma", ".lzma"}, {"lzip", ".lz"}, {"compress", ".Z"}, {"zstd", ".zst"}, {"brotli", ".br"},
	} {
		if match.Any(format[0], program) {
			return format[1]
		}
	}
	return ".gz"
}

// runSplit records the pieces that split and csplit replace: those named by the prefix and two letters or digits.
func runSplit(c *invoke.Call) {
	prefix, counter := cmp.Or(c.Args.Operand(1), "x"), "a[a-z]"
	if c.Paths.Base(c.Words[0].Text) == "csplit" {
		prefix, counter = cmp.Or(c.Args.Value("--prefix"), "xx"), "[0-9][0-9]"
	} else if c.Args.Has("-d", "--numeric-suffixes") {
		counter = "[0-9][0-9]"
	}
	if c.Args.Has("--suffix-length", "--digits") {
		counter += "*"
	}
	if value.Known(prefix) {
		for _, name := range process.Glob(c.Proc, prefix+counter+c.Args.Value("--additional-suffix")) {
			replaceExisting(c, name)
		}
	}
}

// replaceBackup records the earlier backup of a file that `cp -b` or `mv -b` replaces.
func replaceBackup(c *invoke.Call, name string) {
	if c.Args.Has("--backup", "-b") && !match.Any("numbered|t", c.Args.Value("--backup")) && c.Proc.Mode(name, false).IsRegular() {
		replaceExisting(c, name+cmp.Or(c.Args.Value("--suffix"), "~"))
	}
}

func replaceExisting(c *invoke.Call, name string) {
	if c.Proc.Mode(name, false).IsRegular() {
		c.Proc.Touch(process.Replace, name)
	}
}
