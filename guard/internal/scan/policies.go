package scan

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// maxPolicySize only keeps a huge file out of memory: the policy language has its own, lower limit.
const maxPolicySize = 16 << 20

// A policyFile is a .progent.toml as stored in a commit.
type policyFile struct {
	// text also has the text of the files that it extends.
	text   string
	policy *rules.Policy
	err    error
}

// readPolicies returns all of a commit's policies by path, and never looks at the work tree.
func readPolicies(repo *history.Repo, commit string) (map[string]policyFile, error) {
	out, err := repo.Run("ls-tree", "-r", "-z", "--full-tree", commit)
	if err != nil {
		return nil, err
	}
	files := map[string]policyFile{}
	for _, record := range workspace.Records(out) {
		entry, name, _ := strings.Cut(record, "\t")
		if path.Base(name) != rules.FileName {
			continue
		}
		fields := strings.Fields(entry)
		object := fields[2]
		if fields[0] == "120000" {
			object = commit + ":" + name
		}
		var file policyFile
		if file.text, file.err = readBlob(repo, object); file.err != nil {
			file.err = fmt.Errorf("%s: %w", name, file.err)
		} else {
			file.parse(repo, commit, name)
		}
		files[name] = file
	}
	return files, nil
}

var errNoFile = errors.New("it is neither a file of this clone nor a link to one")

// readBlob returns a blob's content. It follows symlinks that stay within the commit.
func readBlob(repo *history.Repo, object string) (string, error) {
	out, err := repo.WithLines(object).Run("cat-file", "--batch-check", "--follow-symlinks")
	if err != nil {
		return "", err
	}
	fields := strings.Fields(out)
	if len(fields) != 3 || fields[1] != "blob" || strings.Count(out, "\n") != 1 {
		return "", errNoFile
	}
	if size, err := strconv.Atoi(fields[2]); err != nil || size > maxPolicySize {
		return "", errors.New("it is too large for a policy")
	}
	return repo.Run("cat-file", "blob", fields[0])
}

// facts implements rules.Facts for the base commit. It ignores the work tree, whose policies and symlinks come
// from the change under review.
type facts struct {
	top      string
	folders  rules.Folders
	policies map[string]policyFile
	branch   string
	byPerson func() bool
}

// LayersAbove returns the base's policies. They are trusted, because they have already passed review.
func (f facts) LayersAbove(file string) (layers []rules.Layer, _ error) {
	style := fspath.Host()
	for dir := range style.Upward(filepath.Dir(file)) {
		rel, inside := style.Rel(dir, f.top)
		if !inside {
			break
		}
		name := path.Join(style.ToSlash(rel), rules.FileName)
		if own, ok := f.policies[name]; ok {
			if own.err != nil {
				return nil, fmt.Errorf("the base's policy is broken: %w", own.err)
			}
			layers = append(layers, rules.Layer{Policy: own.policy, Kind: rules.Repository, Trusted: true})
		}
	}
	slices.Reverse(layers)
	return layers, nil
}

func (f facts) Folders() rules.Folders              { return f.folders }
func (facts) Place(string) rules.Place              { return rules.Project }
func (facts) Loses(shellparse.Effect) bool          { return false }
func (facts) Ignored(string) bool                   { return false }
func (facts) Resolve(path string) string            { return path }
func (facts) Lstat(string) (fs.FileInfo, error)     { return nil, fs.ErrNotExist }
func (facts) ReadDir(string) ([]fs.DirEntry, error) { return nil, fs.ErrNotExist }
func (facts) Woken() []string                       { return nil }

// judgePolicyEdits compares every policy, not only the changed paths, since a policy can be a symlink to one.
func judgePolicyEdits(repo *history.Repo, s commitRange) ([]Finding, error) {
	before, err := readPolicies(repo, s.fork)
	if err != nil {
		return nil, err
	}
	after, err := readPolicies(repo, s.head)
	if err != nil {
		return nil, err
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	var findings []Finding
	for _, name := range slices.Compact(names) {
		old, edited := before[name], after[name]
		finding := Finding{Path: name, Kind: kindPolicy, Decision: rules.Ask, Rule: ruleLoosened}
		finding.about, finding.advice = "This makes a policy of guard permit more.", "Have a person review it. `guard diff` compares two policies."
		switch {
		case old.text == edited.text && (old.err == nil) == (edited.err == nil):
		case edited.err != nil:
			finding.Decision, finding.Rule, finding.Reason = rules.Deny, ruleBroken, edited.err.Error()
			finding.about, finding.advice = "This leaves a policy of guard that cannot be loaded.", "Mend it. `guard lint` checks a policy."
			findings = append(findings, finding)
		case old.err != nil:
			finding.Reason = "The earlier version is not valid, so the two cannot be compared."
			findings = append(findings, finding)
		default:
			for _, widening := range rules.Compare(old.policy, edited.policy) {
				if finding.Reason = widening.Reason; widening.Example != nil {
					finding.Reason += fmt.Sprintf(" Was %s, now %s: %s", widening.Was, widening.Now, widening.Example)
				}
				findings = append(findings, finding)
			}
		}
	}
	return findings, nil
}
