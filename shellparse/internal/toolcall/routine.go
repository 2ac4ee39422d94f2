package toolcall

import (
	"encoding/json"
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/target"
)

const (
	lookWords  = "get list search find read fetch view download count preview validate"
	sendWords  = "send reply forward"
	writeWords = sendWords + " post create add submit publish schedule write save"
	// messageWords name what people are sent. On a server of talkWords, whatever is sent is a message.
	messageWords = "message messages mail email emails sms dm comment comments issue issues ticket discussion review reply tweet invite invitation"
	talkWords    = "slack discord teams telegram whatsapp gmail outlook mail email twilio mattermost"
	forgeWords   = "github gitlab gitea forgejo bitbucket"
)

// Routine returns the routine consequences that a tool's name and arguments spell out.
func Routine(tool string, args json.RawMessage, targets []effect.Target, changesTargets bool) (does effect.Set[effect.Consequence]) {
	t := newCall(tool, args)
	if has(t.name, lookWords) && !has(t.name, "and") || isDryRun(args) {
		return ""
	}
	all := slices.Concat(t.server, t.name)
	isDraft := has(t.name, "draft pending") && !has(t.name, "send submit")
	isMessage := has(t.name, messageWords) || has(t.name, "note") && has(all, forgeWords) || has(all, talkWords) && has(t.name, sendWords+" post")
	if isMessage && (has(t.name, writeWords) || has(t.name, "comment") && has(t.name, "on")) && !isDraft &&
		!has(t.server, localWords) && !has(all, "sqs sns queue kafka pubsub rabbitmq commit label labels reaction") {
		does.Add(effect.MessagePeople)
	}
	if t.changesDefaultBranch() {
		does.Add(effect.ChangeDefaultBranch)
	}
	if has(all, forgeWords) && has(t.name, "create push") && has(t.name, "tag tags release") {
		does.Add(effect.PushTag)
	}
	if has(t.name, "add install") && has(t.name, "dependency dependencies package packages") {
		does.Add(effect.AddDependency)
	}
	// An MCP server's own name is no address.
	targets = slices.DeleteFunc(slices.Clone(targets), func(t effect.Target) bool { return t.Kind == "server" && t.From == "" && !t.Production })
	if changesTargets && target.AreElsewhere(targets, has(all, platformWords) && !has(all, "docker")) {
		does.Add(effect.ChangeTarget)
	}
	return does
}

// changesDefaultBranch reports a merge of a pull request, or a commit that a forge makes on its default branch.
func (t call) changesDefaultBranch() bool {
	if has(t.name, "merge accept") && has(t.name, "pull pr mr request") {
		merges := len(slices.DeleteFunc(slices.Clone(t.name), func(word string) bool { return word != "merge" }))
		// In GitLab's names, one "merge" is part of the noun.
		return has(t.name, "pull pr mr accept") || merges > 1
	}
	commits := has(t.name, "push create update delete") && has(t.name, "file files")
	return commits && has(slices.Concat(t.server, t.name), forgeWords) && match.Any("|main|master|trunk", t.first("branch branchname"))
}
