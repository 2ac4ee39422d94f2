package shellparse

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// homeWith returns a world whose home folder has these executable files.
func homeWith(t *testing.T, files map[string]string) diskWorld {
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o755))
	}
	return diskWorld{home: home}
}

const harmfulScript = "#!/bin/sh\nrm -rf ~/Documents\n"

func (w diskWorld) deletes(t *testing.T, dir, line string) bool {
	t.Helper()
	effects, err := Line(w, filepath.Join(w.home, dir), line)
	must(t, err)
	return slices.ContainsFunc(effects, func(e Effect) bool { return e.Kind == Delete })
}

func TestScriptsAreReadWhereverTheProjectLies(t *testing.T) {
	for _, project := range []string{"p", ".agent/worktrees/p", ".p", "node_modules/p", "node_modules", "a/node_modules/b/p", ".local/src/p"} {
		w := homeWith(t, map[string]string{
			".other/q/src/a": "", ".other/q/scripts/tidy": harmfulScript,
			project + "/.git/HEAD": "", project + "/src/a": "", project + "/scripts/tidy": harmfulScript,
			project + "/node_modules/.bin/tool": harmfulScript, ".tool/bin/tool": harmfulScript,
		})
		for line, want := range map[string]bool{
			"cd src && ../scripts/tidy": true, "cd src && sh ../scripts/tidy": true, "cd src && . ../scripts/tidy": true,
			"cd ~/.other/q/src && ../scripts/tidy": true, "~/.other/q/scripts/tidy": false,
			"cd ~ && " + project + "/scripts/tidy": true,
			"node_modules/.bin/tool":               false, "~/.tool/bin/tool": false,
		} {
			if got := w.deletes(t, project, line); got != want {
				t.Errorf("in ~/%s: %s: the script is read: %t, want %t", project, line, got, want)
			}
		}
	}
}

func TestScriptsAreReadWhateverTheyAreCalled(t *testing.T) {
	long := harmfulScript + strings.Repeat("echo step\n", 500)
	for _, name := range []string{"deploy", "install", "sync", "make", "gradlew", "mvnw"} {
		if w := homeWith(t, map[string]string{"project/" + name: long}); !w.deletes(t, "project", "./"+name) {
			t.Errorf("a script named %s is not read", name)
		}
	}
	const jar = `exec java -jar "$APP_HOME/gradle/wrapper/gradle-wrapper.jar" "$@"`
	if w := homeWith(t, map[string]string{"project/gradlew": harmfulScript + jar}); !w.deletes(t, "project", "./gradlew") {
		t.Error("a short wrapper around Gradle is not read")
	}
	generated := long + jar
	if w := homeWith(t, map[string]string{"project/gradlew": generated}); w.deletes(t, "project", "./gradlew test") {
		t.Error("Gradle's own start-up script is read")
	}
}

func TestScriptsOutsideAnyRepositoryAreRead(t *testing.T) {
	w := homeWith(t, map[string]string{".x/p/src/a/b": "", ".x/p/tidy": harmfulScript, ".config/nvm/nvm.sh": harmfulScript, ".config/nvim/a": ""})
	if !w.deletes(t, ".x/p/src/a", "../../tidy") {
		t.Error("a script above the working directory is not read")
	}
	if w.deletes(t, ".config/nvim", ". ~/.config/nvm/nvm.sh") {
		t.Error("another program's script in ~/.config is read")
	}
}

func TestScriptHasADescriptionOnlyIfItPassesItsArgumentsOn(t *testing.T) {
	w := homeWith(t, map[string]string{
		"project/shutdown":  "#!/bin/sh\necho stopping\n",
		"project/terraform": "#!/bin/sh\nexec pinned \"$@\"\n",
	})
	w.expect(t, "./shutdown now", "load shutdown", "shutdown")
	w.expect(t, "./terraform destroy", "load terraform; run pinned; destroy; destroy-cloud", "terraform")
}

func TestWorkspaces(t *testing.T) {
	const deep = "apps/a/b/infra"
	for _, c := range []struct{ file, content, dir, want string }{
		{"pnpm-workspace.yaml", `packages: ["packages/*"]`, "packages/infra", "destroy-cloud"},
		{"pnpm-workspace.yaml", "\uFEFFpackages:\r\n- 'apps/**' # all of them\r\n", deep, "destroy-cloud"},
		{"pnpm-workspace.yaml", "all: &all\n  - \"{apps,libs}/**\"\npackages: *all\n", deep, "destroy-cloud"},
		{"pnpm-workspace.yaml", "packages:\n  - ./infra/\n", "infra", "destroy-cloud"},
		{"pnpm-workspace.yaml", "packages:\n  - apps/*\n", deep, ""},
		{"pnpm-workspace.yaml", "packages:\n  - '**'\n", "node_modules/infra", ""},
		{"pnpm-workspace.yaml", "packages: [", deep, "unknown-code"},
		{"pnpm-workspace.yaml", "packages: ['apps/**']", "apps/a/.next/standalone", ""},
		{"pnpm-workspace.yaml", "packages: ['apps/*', '!**/infra']", deep, ""},
		{"pnpm-workspace.yaml", "packages: ['**/infra']", deep, "destroy-cloud"},
		{"package.json", `{"workspaces": ["packages/{1..3}"]}`, "packages/2", "destroy-cloud"},
		{"package.json", `{"workspaces": ["apps/**"]}`, deep, "destroy-cloud"},
		{"package.json", `{"workspaces": {"packages": ["apps/*/*/*"]}}`, deep, "destroy-cloud"},
	} {
		t.Run(fmt.Sprintf("%q", c.content), func(t *testing.T) {
			homeWith(t, map[string]string{
				"project/" + c.file:                  c.content,
				"project/" + c.dir + "/package.json": `{"scripts": {"down": "terraform destroy"}}`,
			}).expect(t, "pnpm -r run down", c.want, "pnpm", "terraform", "down")
		})
	}
}
