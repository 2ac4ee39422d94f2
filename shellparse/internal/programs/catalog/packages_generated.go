// Code generated from ../data/packages/*.toml by go generate. DO NOT EDIT.

package catalog

import "github.com/progent-guard/guard/shellparse/internal/programs"

// Packages has the files of every package manager, without the examples.
var Packages = &programs.Packages{
	Managers: []programs.Manager{
		{
			Names:    "npm cnpm",
			Manifest: "package.json",
			Lock:     "package-lock.json npm-shrinkwrap.json",
			Shared:   true,
			Members:  "--workspace --workspaces",
			Changes:  "$1=install|i|in|ins|inst|insta|instal|isnt|isnta|isntal|isntall|add|install-test|it #>1 or $1=uninstall|un|unlink|remove|rm|r or $1=update|up|upgrade|udpate|link|ln --save or $1=audit $2=fix --force or $1=version #>1",
			Edits:    "$1=init #=1",
			Relocks:  "$1=install|i|in|ins|inst|insta|instal|isnt|isnta|isntal|isntall|add|install-test|it|update|up|upgrade|udpate|dedupe|ddp|shrinkwrap or $1=audit $2=fix",
			Unless:   "--global or --location=global or --dry-run or --no-save",
		},
		{
			Names:    "pnpm",
			Manifest: "package.json",
			Lock:     "pnpm-lock.yaml",
			Shared:   true,
			Members:  "--filter --recursive",
			Changes:  "$1=install|i #>1 or $1=add|remove|rm|uninstall|un|update|up|upgrade|patch-commit|patch-remove or $1=audit --fix",
			Edits:    "$1=init",
			Relocks:  "$1=install|i !env:CI or $1=install|i --no-frozen-lockfile or $1=install|i --lockfile-only or $1=dedupe|import",
			Unless:   "--global or --dry-run or --check or $1=install|i --frozen-lockfile",
		},
		{Names: "yarn yarnpkg", Manifest: "package.json", Lock: "yarn.lock", Shared: true, Changes: "$1=add|remove|up|upgrade|upgrade-interactive|patch-commit", Edits: "$1=init", Relocks: "#=0 !--version or $1=install|dedupe|import", Unless: "--dry-run or --check or !$1=add|remove|up|upgrade --frozen-lockfile or !$1=add|remove|up|upgrade --immutable or !$1=add|remove|up|upgrade --pure-lockfile"},
		{Names: "bun", Manifest: "package.json", Lock: "bun.lock bun.lockb", Shared: true, Members: "--filter", Changes: "$1=install|i #>1 or $1=add|a|remove|rm|update", Relocks: "$1=install|i !--production", Unless: "-g or --global or --dry-run or --no-save or $1=install|i --frozen-lockfile"},
		{Names: "deno", Manifest: "deno.json deno.jsonc package.json", Lock: "deno.lock", Shared: true, Changes: "$1=add|remove|update or $1=install #>1 !--entrypoint !-e or $1=outdated --update", Relocks: "$1=install !--frozen", Unless: "-g or --global"},
		{Names: "go", Manifest: "go.mod", Lock: "go.sum", At: "-modfile", Changes: "$1=get or $1=mod $2=tidy !-diff or -mod=mod", Edits: "$1=mod $2=edit|init !-json !-print"},
		{Names: "go", Manifest: "go.work", Edits: "$1=work $2=init|use|edit|sync !-json !-print"},
		{Names: "cargo", Manifest: "Cargo.toml", Lock: "Cargo.lock", Shared: true, At: "--manifest-path", Members: "--package", Changes: "$1=add|remove|rm|upgrade or $1=+* $2=add|remove|rm|upgrade", Relocks: "$1=update|generate-lockfile !--locked or $1=+* $2=update|generate-lockfile !--locked", Unless: "--dry-run"},
		{Names: "uv", Manifest: "pyproject.toml", Lock: "uv.lock", Shared: true, At: "--project", Members: "--package", Changes: "$1=add|remove !--frozen", Edits: "$1=add|remove", Relocks: "$1=lock|sync !--frozen !--locked !env:UV_FROZEN=1|true !env:UV_LOCKED=1|true", Unless: "--dry-run or --check or --check-exists or --script"},
		{Names: "poetry", Manifest: "pyproject.toml", Lock: "poetry.lock", At: "--project", Changes: "$1=add|remove", Relocks: "$1=update|lock", Locks: "$1=install|sync", Unless: "--dry-run or --check"},
		{Names: "pdm", Manifest: "pyproject.toml", Lock: "pdm.lock", Changes: "$1=add|remove", Relocks: "$1=update|lock or $1=install !--frozen-lockfile !--no-lock", Unless: "--dry-run or --check or -g or --global"},
		{Names: "rye", Manifest: "pyproject.toml", Lock: "requirements.lock", Also: "requirements-dev.lock", Changes: "$1=add|remove", Relocks: "$1=lock or $1=sync !--no-lock"},
		{Names: "pixi", Manifest: "pixi.toml pyproject.toml", Lock: "pixi.lock", At: "--manifest-path", Changes: "$1=add|remove|upgrade", Relocks: "$1=update|lock|install !--frozen !--locked", Unless: "--dry-run or --check"},
		{Names: "pipenv", Manifest: "Pipfile", Lock: "Pipfile.lock", Changes: "$1=install|update #>1 or $1=install -r or $1=install -e or $1=uninstall|upgrade", Relocks: "$1=lock|update or $1=install !--deploy !--ignore-pipfile !--skip-lock", Unless: "--dry-run or --outdated"},
		{Names: "bundle bundler", Manifest: "Gemfile", Lock: "Gemfile.lock", At: "--gemfile", Changes: "$1=add|remove", Relocks: "$1=update or $1=lock !--print or $1=install !--frozen !--deployment !env:BUNDLE_FROZEN=1|true !env:BUNDLE_DEPLOYMENT=1|true or #=0 !--version !-v !--frozen !--deployment !env:BUNDLE_FROZEN=1|true !env:BUNDLE_DEPLOYMENT=1|true"},
		{Names: "composer composer.phar", Manifest: "composer.json", Lock: "composer.lock", Changes: "$1=require|req|r|remove|rm|uninstall|bump", Relocks: "$1=update|u|upgrade", Locks: "$1=install|i", Unless: "--dry-run"},
		{Names: "dotnet", Manifest: "*.csproj *.fsproj *.vbproj", Also: "packages.lock.json Directory.Packages.props", At: "--project $2", Changes: "$1=add|remove $*=package|reference or $1=package|reference $2=add|remove|update"},
		{Names: "mix", Manifest: "mix.exs", Lock: "mix.lock", Shared: true, Changes: "$1=igniter.install|igniter.add|igniter.remove", Relocks: "$*=deps.get|deps.get, !--check-locked or $*=deps.update or $*=deps.unlock !--check-unused or $*=deps.clean --unlock"},
		{Names: "dart flutter", Manifest: "pubspec.yaml", Lock: "pubspec.lock", Shared: true, At: "--directory -C", Changes: "$1=pub $2=add|remove or $1=pub $2=upgrade --major-versions or $1=pub $2=upgrade --tighten", Relocks: "$1=pub $2=upgrade|downgrade or $1=pub $2=get !--enforce-lockfile", Unless: "--dry-run or -n"},
		{Names: "swift", Manifest: "Package.swift", Lock: "Package.resolved", At: "--package-path", Edits: "$1=package $2=add-dependency|add-target-dependency", Relocks: "$1=package $2=update|resolve !--force-resolved-versions", Unless: "--dry-run"},
		{Names: "pod", Manifest: "Podfile", Lock: "Podfile.lock", At: "--project-directory", Relocks: "$1=update or $1=install !--deployment"},
	},
}
