package workspace

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
)

// Rebuildable files are recognised by name. An ignored path that is in no list counts as precious, because an
// unnecessary checkpoint is cheap and a missing one loses work.
var (
	// toolFolders adds to wellknown.DependencyFolders. Both are generated whether or not git ignores them.
	toolFolders = []string{
		".next", ".nuxt", ".svelte-kit", ".angular", ".astro", ".docusaurus", ".turbo", ".parcel-cache", ".vite",
		".nyc_output", ".sass-cache", ".eggs", "*.egg-info", ".pytest_cache", ".ruff_cache",
		".hypothesis", "htmlcov", ".gradle", ".dart_tool", ".stack-work", "dist-newstyle", ".zig-cache", "zig-cache",
		"CMakeFiles", "DerivedData", "*.dSYM",
	}
	toolFiles = []string{
		"*.pyc", "*.pyo", "*.o", "*.class", "*.tsbuildinfo", "*.gcda", "*.gcno",
		".DS_Store", "Thumbs.db", ".eslintcache", ".stylelintcache", ".coverage", ".phpunit.result.cache",
	}

	// outputFolders and outputFiles are build output only if git ignores them. Otherwise they may be source.
	outputFolders = []string{
		"build", "_build", ".build", "build-*", "cmake-build-*", "builddir", "dist", "dist-*", "target", "out",
		".output", "bin", "obj", "Debug", "Release", "zig-out", "bazel-*", "_site", "storybook-static",
		"gen", "generated", "__generated__", "coverage", "test-results", "playwright-report", "TestResults",
		"vendor", "deps", "Pods", "venv", ".cache", "cache", "*_cache", "*-cache", "log", "logs",
		".terraform", ".serverless", ".aws-sam", "cdk.out", ".expo", ".nx", ".ipynb_checkpoints",
	}
	outputFiles = []string{
		"*.log", "*.log.[0-9]*", "*.pid", "*.tmp", "*.cache", "*.lock", "package-lock.json", "pnpm-lock.yaml",
		"*.a", "*.so", "*.so.[0-9]*", "*.dylib", "*.dll", "*.exe", "*.lib", "*.lo", "*.la", "*.d", "*.pdb", "*.rlib",
		"*.wasm", "*.jar", "*.war", "*.whl", "*.egg", "*.gem", "*.beam", "*.hi", "*.elc", "*.test", "*.prof",
		"*.map", "*.min.js", "*.min.css", "*.pb.go", "*_pb2.py", "next-env.d.ts",
		"*.aux", "*.toc", "*.bbl", "*.blg", "*.fls", "*.fdb_latexmk", "*.synctex.gz",
		"a.out", "nohup.out", "cover*.out", "coverage.*", ".coverage.*", "lcov.info", "junit.xml",
		"CMakeCache.txt", "compile_commands.json", "tags", "TAGS",
	}

	// preciousFiles are kept even at the top of an output folder. They must include the files that
	// the built-in rules treat as secrets by name, which a test checks.
	preciousFiles = []string{
		".env", ".env.*", ".env_*", ".env-*", "*.env", ".envrc", ".dev.vars", "*.local", "*.local.*",
		"secrets.*", "credentials*", "client_secret*.json", "service?account*.json", "kubeconfig", "*.kubeconfig",
		".netrc", ".git-credentials", ".pgpass", ".vault-token", ".htpasswd",
		"*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx",
		"id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "ssh_host_*_key",
		"*.db", "*.db-wal", "*.sqlite", "*.sqlite3", "*.sqlite*-wal", "*.duckdb", "*.rdb", "*.dump",
		"*.tfstate", "*.tfstate.*", "*.tfvars",
		"notes*", "NOTES*", "todo*.md", "TODO*", "*.patch", "*.ipynb",
	}

	// outputMarkers are files that identify their folder as a cache, a virtualenv or a build tree.
	outputMarkers = []string{"CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"}

	executableMagics = []string{"\x7fELF", "\xcf\xfa\xed\xfe"}
)

// nameMatches reports whether the last element of path matches one of the patterns.
func nameMatches(path string, patterns []string) bool {
	name := filepath.Base(path)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		// This runs for every file of a tree, so avoid filepath.Match for plain names and extensions.
		suffix, starred := strings.CutPrefix(pattern, "*")
		switch {
		case strings.ContainsRune(suffix, '*'):
			matched, _ := filepath.Match(pattern, name)
			return matched
		case starred:
			return strings.HasSuffix(name, suffix)
		}
		return name == pattern
	})
}

func isToolFolder(dir string) bool {
	return nameMatches(dir, wellknown.DependencyFolders) || nameMatches(dir, toolFolders)
}

func hasOutputMarker(dir string) bool {
	return slices.ContainsFunc(outputMarkers, func(marker string) bool {
		return Exists(filepath.Join(dir, marker))
	})
}

func isOutputFile(path string) bool {
	if nameMatches(path, preciousFiles) {
		return false
	}
	if stem, ok := strings.CutSuffix(path, ".js"); ok {
		return Exists(stem+".ts") || Exists(stem+".tsx") || nameMatches(path, outputFiles)
	}
	return nameMatches(path, outputFiles) || filepath.Ext(path) == "" && isCompiled(path)
}

func isCompiled(path string) bool {
	file, err := openRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var magic [4]byte
	_, err = io.ReadFull(file, magic[:])
	return err == nil && slices.Contains(executableMagics, string(magic[:]))
}
