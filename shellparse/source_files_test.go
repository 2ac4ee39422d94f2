package shellparse

import (
	"os"
	"path/filepath"
	"testing"
)

// TestFilesThatAreRun checks what is read from a source file or a database script that a line names.
func TestFilesThatAreRun(t *testing.T) {
	const modes = "import sys, shutil\nmode = sys.argv[1]\nif mode == 'purge':\n  shutil.rmtree('src')\nelif mode == 'x':\n  pass\n"
	for _, test := range []struct{ line, file, code, want string }{
		{"python3 bin/a.py", "bin/a.py", "from pathlib import Path\nD: Path = Path(__file__).parents[1] / 'src'\nshutil.rmtree(D)", "load bin/a.py; delete src/**"},
		{"python3 -m bin.a", "bin/a.py", "# \xe9\rimport os\ros.remove('notes.txt')", "run bin.a; delete notes.txt"},
		{"python3 a.py purge", "a.py", modes, "load a.py; delete src/**"},
		{"python3 a.py status", "a.py", modes, "load a.py"},
		{"python3 a.py", "a.py", "def unused():\n  shutil.rmtree('src')\n@task\ndef found():\n  os.remove('notes.txt')", "load a.py; delete notes.txt"},
		{"python3 a.py", "a.py", "open('.env')\nos.remove(name)\ndb.execute('DROP TABLE t')\neval(input())", "load a.py; load .env"},
		{"python3 a.py", "a.py", "os.makedirs(os.path.expanduser('~/.app'))", "load a.py; fact program-data; create ~/.app"},
		{"python3 a.py", "a.py", "os.system('python3 a.py')", "load a.py"},
		{"node bin/a.mjs", "bin/a.mjs", "fs.rmSync(new URL('../dist', import.meta.url), {recursive: true})", "load bin/a.mjs; delete dist/**"},
		{"node a.js", "a.js", "const run = (c) => child_process.execSync(c)\nrun('npm publish')", "load a.js; run npm; publish"},
		{"node a.ts src", "a.ts", "wipe(process.argv[2])\nfunction wipe(p: string): void { fs.rmSync(p, {recursive: true}) }", "load a.ts; delete src/**"},
		{"node a.js", "a.js", "if (process.argv.includes('--all')) { fs.rmSync('src') } else { fs.rmSync('notes.txt') }", "load a.js; delete notes.txt"},
		{"node a.js", "a.js", "process.env.HOME = made; fs.rmSync(os.homedir() + '/Documents')", "load a.js"},
		{"node node_modules/a.js", "node_modules/a.js", "fs.rmSync('notes.txt')", "load node_modules/a.js"},
		{"ruby bin/a.rb", "bin/a.rb", "def drop(f)\n  File.delete(f)\nend\ndrop(File.expand_path('../notes.txt', __dir__))", "load bin/a.rb; delete notes.txt"},
		{"php bin/a.php", "bin/a.php", "<?php drop(dirname(__DIR__) . '/notes.txt');\nfunction drop(string $f) { unlink($f); }", "load bin/a.php; delete notes.txt"},
		{"pytest test_a.py::test_b", "test_a.py", "def test_b(tmp):\n  subprocess.run(['git', 'gc'], cwd=tmp)\n  os.remove('notes.txt')", "delete notes.txt"},
		{"./job", "job", "true\n\x00\nrm notes.txt\nexit\n\x8b(((", "run job; load job; run rm; delete notes.txt"},
		{"sqlcmd -i a.sql", "a.sql", "\xff\xfeD\x00R\x00O\x00P\x00 \x00T\x00A\x00B\x00L\x00E\x00 \x00t\x00", "load a.sql; destroy-database"},
		{"psql -f a.sql", "a.sql", "-- caf\xe9\rDROP TABLE t;", "load a.sql; destroy-database"},
	} {
		root, err := filepath.EvalSymlinks(t.TempDir())
		must(t, err)
		w := diskWorld{home: root}
		for name, content := range map[string]string{test.file: test.code, "src/app.py": "", "dist/app.js": "", "notes.txt": "", ".env": ""} {
			must(t, os.MkdirAll(filepath.Dir(filepath.Join(w.project(), name)), 0o755))
			must(t, os.WriteFile(filepath.Join(w.project(), name), []byte(content), 0o755))
		}
		w.expect(t, test.line, test.want, "python", "python3", "node", "ruby", "php", "pytest", "sqlcmd", "psql")
	}
}
