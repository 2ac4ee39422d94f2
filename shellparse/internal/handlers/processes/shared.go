package processes

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// sharedNames are the processes that are not one project's own: runtimes, shells, terminals, editors, agents,
// browsers, the desktop, and services.
const sharedNames = "node|nodejs|npm|npx|pnpm|yarn|bun|deno|electron|python|python2|python3|pythonw|ruby|perl|php|" +
	"php-fpm|java|javaw|dotnet|beam.smp|go|cargo|git|" +
	"sh|bash|zsh|fish|dash|pwsh|powershell|cmd|conhost|wsl|tmux|screen|zellij|ssh|sshd|ssh-agent|gpg-agent|mosh|" +
	"terminal|windowsterminal|iterm2|gnome-terminal|konsole|xterm|alacritty|kitty|wezterm|ghostty|warp|" +
	"code|code helper|visual studio code|vscode|cursor|windsurf|zed|vim|nvim|emacs|idea|pycharm|xcode|devenv|" +
	"claude|codex|gemini|copilot|opencode|aider|qwen|droid|kimi|kimi-code|cline|kilo|" +
	"chrome|google chrome|google-chrome|chromium|chromium-browser|firefox|safari|msedge|microsoft edge|brave|opera|" +
	"slack|discord|teams|zoom|thunderbird|outlook|winword|excel|soffice|" +
	"xorg|xwayland|gnome-shell|gnome-session|plasmashell|kwin|sway|windowserver|loginwindow|explorer|svchost|" +
	"systemd|init|launchd|dbus-daemon|networkmanager|cron|docker|dockerd|docker desktop|com.docker.backend|containerd|" +
	"kubelet|postgres|mysqld|mariadbd|mongod|redis-server|nginx|apache2|httpd"

// commonArguments are found in the command lines of many unrelated processes.
const commonArguments = "/usr/bin/node|/usr/local/bin/node|/usr/bin/python3|/usr/bin/java|/bin/bash|/bin/zsh|" +
	"node_modules|node.exe|python -m|python3 -m|java -jar|npm run|server|dev|test|app|main|worker|watch|start|mcp|.js|.py"

// isShared reports whether a process's exact name, less any version, is that of a shared program.
func isShared(name string) bool {
	name = strings.TrimSuffix(strings.TrimRight(strings.ToLower(name), "*"), ".exe")
	return match.Any(sharedNames, name) || match.Any(sharedNames, strings.TrimRight(name, "0123456789."))
}

// isApplication reports a name such as "Mail", but not a part of the Mac's desktop that restarts by itself.
func isApplication(name string) bool {
	return name != "" && unicode.IsUpper(rune(name[0])) && value.Known(name) &&
		!match.Any("Dock|Finder|SystemUIServer|ControlCenter|Simulator|Xvfb", name)
}

// selectsShared reports whether a regular expression matches a shared program's name or, if the whole command
// line is searched, a common part of one.
func selectsShared(pattern string, wholeLine bool) bool {
	expr, err := regexp.Compile("(?i)" + pattern)
	if err != nil {
		return false // the program refuses it too
	}
	subjects := sharedNames
	if wholeLine {
		subjects += "|" + commonArguments
	}
	return isShared(pattern) || slices.ContainsFunc(strings.Split(subjects, "|"), expr.MatchString)
}
