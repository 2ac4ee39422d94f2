package rules

import (
	"cmp"
	"io/fs"
	"slices"
	"time"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules/internal/judge"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/sandboxpaths"
	"github.com/progent-guard/guard/shellparse"
)

// A LayerKind says where a policy comes from.
type LayerKind string

// The kinds of layer.
const (
	BuiltIn    LayerKind = "built-in"   // in results only: the built-in rules need no layer
	Machine    LayerKind = "machine"    // the administrator's
	User       LayerKind = "user"       // the user's own
	Repository LayerKind = "repository" // a .progent.toml, which needs trust to loosen anything
	Flag       LayerKind = "flag"       // given on the command line
	Task       LayerKind = "task"       // can only restrict: its disable is ignored
)

// A Layer is a policy in force.
type Layer struct {
	Policy *Policy
	Kind   LayerKind
	// Trusted reports that a Repository's [Policy.TrustDigest] is on record.
	// The other kinds are trusted without it.
	Trusted bool
}

// A Stack is the layers in force. Each gives an answer, and the strictest wins.
// If several are equally strict, the result names the first.
type Stack []Layer

func (s Stack) internal() policy.Stack {
	return convert(s, func(l Layer) policy.Layer {
		return policy.Layer{Policy: l.Policy.internal(), Kind: policy.LayerKind(l.Kind), Trusted: l.Trusted}
	})
}

// Checkpoints holds the limits on saved work. A field that no layer sets is zero.
type Checkpoints struct {
	MaxSize  int64 // bytes in one checkpoint
	MaxTotal int64 // bytes in all
	MaxAge   time.Duration
}

// Checkpoints returns the [checkpoints] settings. A later layer overrides an earlier one.
// The settings of a repository or a task are ignored, since they could expire the user's saved work.
func (s Stack) Checkpoints() (limits Checkpoints) {
	for _, set := range s.checkpointSettings() {
		limits.MaxSize = cmp.Or(set.MaxSize, limits.MaxSize)
		limits.MaxTotal = cmp.Or(set.MaxTotal, limits.MaxTotal)
		limits.MaxAge = cmp.Or(set.MaxAge, limits.MaxAge)
	}
	return limits
}

// Timeline reports whether the project is recorded before each action that may change it. It is true unless
// timeline = false is set under [checkpoints], where the layers count as they do for [Stack.Checkpoints].
func (s Stack) Timeline() bool {
	records := true
	for _, set := range s.checkpointSettings() {
		if set.Timeline != nil {
			records = *set.Timeline
		}
	}
	return records
}

func (s Stack) checkpointSettings() (settings []policy.Checkpoints) {
	for _, l := range s {
		if l.Kind != Repository && l.Kind != Task {
			settings = append(settings, l.Policy.internal().Checkpoints)
		}
	}
	return settings
}

// Sandbox holds the settings for confining commands.
type Sandbox struct {
	Enabled    bool // every command runs confined
	Offline    bool // a confined command has no network
	BestEffort bool // a command runs even if the system cannot confine it fully
}

// Sandbox returns the sandbox settings. Any layer can tighten them. Only a trusted layer other than a task can
// set BestEffort, and if the machine's policy turns the sandbox on, only that policy can.
func (s Stack) Sandbox() (merged Sandbox) {
	machineRequires := false
	for _, l := range s.internal() {
		set := l.Policy.Sandbox
		merged.Enabled = merged.Enabled || set.Enabled
		merged.Offline = merged.Offline || set.Offline
		merged.BestEffort = merged.BestEffort || set.BestEffort && l.MayLoosen()
		machineRequires = machineRequires || l.Kind == policy.Machine && set.Enabled && !set.BestEffort
	}
	merged.BestEffort = merged.BestEffort && !machineRequires
	return merged
}

// ApprovesReads reports whether a trusted layer other than a task sets approve_reads, and none sets it to false.
func (s Stack) ApprovesReads() (approves bool) {
	for _, l := range s.internal() {
		if set := l.Policy.ApproveReads; set != nil && !*set {
			return false
		} else if set != nil && l.MayLoosen() {
			approves = true
		}
	}
	return approves
}

// Unattended reports whether a layer says that an agent must never wait on a prompt.
func (s Stack) Unattended() bool {
	return slices.ContainsFunc(s, func(l Layer) bool { return l.Policy.internal().Unattended })
}

// Awaits reports whether the `after` of any rule, in the stack or built in, names one of the ids.
func (s Stack) Awaits(ids []string) bool { return judge.Awaits(s.internal(), ids...) }

// RefusesTool reports whether every call of a tool is denied, whatever its arguments and its session.
func (s Stack) RefusesTool(name string) bool {
	return slices.ContainsFunc(s, func(l Layer) bool { return judge.RefusesTool(l.Policy.internal(), name) })
}

// ServerRule returns the id of a rule that restricts the tools of a named server, or "" if there is none.
// Such a rule would miss a call whose server is not known.
func (s Stack) ServerRule() string { return judge.ServerRule(s.internal()) }

// A Judgement is the answer for a whole action.
type Judgement struct {
	// Decision is the strictest of the results.
	Decision Decision
	// Results has an entry for each effect, in their order.
	Results []Result
	// Matched lists the built-in rules and the rules with an id that matched, even if
	// another decided. Unless the action is refused, [Facts.Woken] returns them from now on.
	Matched []string
}

// A Result is the answer for one effect.
type Result struct {
	Decision Decision
	// Rule is the id of the rule that decided, "file:kind[N]" for a rule without one, "file:default"
	// for a file's default, or empty if no rule applies.
	Rule string
	// Layer and Policy are the kind and name of the layer that decided. A built-in has no Policy.
	Layer  LayerKind
	Policy string
	// Reason is a sentence that says what the risk is, and Safer one that says what to do instead.
	Reason, Safer string
	// Path is the path that the rule matched. It may lie under the effect's own.
	Path string
	// Liftable reports that Rule is a built-in which disable can turn off.
	Liftable bool
	// Hint says which disable to add, if a built-in overrules a user's allow.
	Hint string

	// Checkpoint reports that a checkpoint is required, even if Decision is stricter.
	Checkpoint bool
	// With and Words are the arguments for [shellparse.Command.Substitute], if a
	// substitution is required, even if Decision is stricter.
	With  string
	Words int

	// Observed is the stricter result that there would be if the rules that are only observed were enforced.
	Observed *Result
}

// Judge decides all the effects of one action. It fails, with the decision Deny, only if [Facts.LayersAbove] does.
func (s Stack) Judge(facts Facts, effects []shellparse.Effect) (Judgement, error) {
	edge := newEdge(facts, effects...)
	j, err := judge.Action(s.internal(), edge.facts, edge.effectsIn(effects))
	return Judgement{Decision(j.Decision), convert(j.Results, edge.resultOut), j.Matched}, err
}

func (e edge) resultOut(r judge.Result) Result {
	var observed *Result
	if r.Observed != nil {
		observed = new(e.resultOut(*r.Observed))
	}
	return Result{
		Decision(r.Decision), r.Rule, LayerKind(r.Layer), r.Policy, r.Reason, r.Safer, e.pathOut(r.Path),
		r.Liftable, r.Hint, r.Checkpoint, r.With, r.Words, observed,
	}
}

// RestrictsRead reports whether a rule, and not just a default, restricts reading a file.
func (s Stack) RestrictsRead(facts Facts, path string) bool {
	read := shellparse.Effect{Kind: shellparse.Read, Path: path, Resolved: facts.Resolve(path), Guessed: true}
	judgement, err := s.Judge(facts, []shellparse.Effect{read})
	return err != nil || judgement.Decision >= Ask
}

// Withheld returns a test of whether a path rule of a layer, enforced or observed, may restrict showing a file.
// Built-in rules and defaults do not count. It returns nil if there is no such rule.
func (s Stack) Withheld(facts Facts) func(path string) bool {
	restrictions := judge.ReadRestrictions(s.internal())
	if restrictions == nil {
		return nil
	}
	edge := newEdge(facts, shellparse.Effect{Dir: facts.Folders().Project})
	j := judge.New(s.internal(), edge.facts)
	return func(path string) bool {
		read := shellparse.Effect{Kind: shellparse.Read, Path: path, Resolved: path}
		return j.MayMeet(restrictions, edge.effectsIn([]shellparse.Effect{read})[0])
	}
}

// Facts answers the judge's questions about the machine and the session. Each is asked only
// when a rule needs it, and may be asked again. Paths are absolute, clean and local.
//
// Facts may also have two more methods. ByPerson() bool reports that a person acts; without it, an agent does.
// Branch(path string) string returns the branch that is checked out there, or "", for effects that do not
// come from the analysis; without it, that branch is unknown.
//
// Facts may also have the method ProgramFolders() []string, which returns the folders of the PATH. A rule for a
// program then matches its name in another case, if the disk that it lies on ignores case.
type Facts interface {
	Folders() Folders
	// Place says where a resolved path lies. A project in a temp folder is still Project.
	Place(path string) Place
	// Loses reports whether a Write or Delete, in or above the project, would lose work
	// that git cannot give back.
	Loses(effect shellparse.Effect) bool
	// Ignored reports whether git ignores a folder of the project.
	Ignored(dir string) bool
	// Resolve follows the symlinks in as much of a path as exists.
	Resolve(path string) string
	Lstat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	// Woken returns [Judgement.Matched] of the session's earlier actions that were not refused.
	Woken() []string
	// LayersAbove returns a layer for each .progent.toml in the folders above a path.
	// It may include layers that the stack already has.
	LayersAbove(path string) ([]Layer, error)
}

// Folders are the places that rules are anchored to, with symlinks resolved.
type Folders struct {
	Project string
	Home    string
	// Config and State are $XDG_CONFIG_HOME and $XDG_STATE_HOME, or their defaults.
	Config, State string
	// Protected lists further paths to protect as guard's own, such as its executable
	// or an agent's settings that a variable has moved. The layers' files need not be listed.
	Protected []string
	// Moved says where a variable has moved a folder of the home folder, such as ".claude".
	// The built-in rules for that folder hold there too.
	Moved map[string]string
}

// A Place is a class of paths.
type Place string

// The places.
const (
	Project Place = "project"
	Temp    Place = "temp"
	Cache   Place = "cache"  // a toolchain's cache, which can be filled again
	Device  Place = "device" // a harmless device, such as a terminal
	Disk    Place = "disk"   // a disk device
	Outside Place = "outside"
)

// internalFacts adapts Facts to the interface of package judge.
type internalFacts struct{ Facts }

func (f internalFacts) Folders() policy.Folders { return policy.Folders(f.Facts.Folders()) }

func (f internalFacts) ProgramFolders() []string {
	if finder, ok := f.Facts.(judge.ProgramFinder); ok {
		return finder.ProgramFolders()
	}
	return nil
}

func (f internalFacts) IsLinkedWorkTree(dir string) bool {
	finder, ok := f.Facts.(judge.WorkTreeFinder)
	return ok && finder.IsLinkedWorkTree(dir)
}

func (f internalFacts) Place(path string) policy.Place { return policy.Place(f.Facts.Place(path)) }

func (f internalFacts) LayersAbove(path string) (policy.Stack, error) {
	layers, err := f.Facts.LayersAbove(path)
	return Stack(layers).internal(), err
}

// A Bound is what the path rules say about one path, and about all under it that has no Bound of its own.
type Bound struct {
	// Path has the symlinks above it resolved.
	Path string
	Type fs.FileMode
	// Read, Change and Delete are the ids of the rules that restrict each access, or else empty.
	// To change a folder is to create entries in it.
	Read, Change, Delete string
	// Secret reports that Read is a built-in rule, and not a user's.
	Secret bool
	// Absent marks a path that a built-in rule keeps from being created. Its last element may be a glob.
	Absent bool
}

// Bounds are the path rules applied to the files that exist now, for a sandbox to enforce.
type Bounds struct {
	Paths []Bound
	// Incomplete reports that there were too many files to look at.
	Incomplete bool
	// Partial names the users' path rules that can also match paths which are not in Paths.
	// Hosts names their restrictions on the network, and Defaults the files whose default restricts.
	Partial, Hosts, Defaults []string
}

// An Approval is a path effect that a person has agreed to, and the rule that asked.
type Approval struct {
	Kind  shellparse.Kind  `json:"kind"`
	Path  string           `json:"path"`
	Reach shellparse.Reach `json:"reach,omitempty"`
	Rule  string           `json:"rule"`
}

// Bounds judges the given folders, the approved paths and every path that a rule names.
// A pattern that applies anywhere is looked for in the project and at the top of the home folder.
func (s Stack) Bounds(facts Facts, folders []string, approved []Approval) Bounds {
	edge := newEdge(facts)
	approvals := convert(approved, func(a Approval) sandboxpaths.Approval {
		a.Path = fspath.Slashed(a.Path)
		return sandboxpaths.Approval(a)
	})
	surveyor, _ := facts.(sandboxpaths.Surveyor)
	found := sandboxpaths.Find(s.internal(), edge.facts, surveyor, convert(folders, fspath.Slashed), approvals)
	paths := convert(found.Paths, func(b sandboxpaths.Bound) Bound {
		b.Path = edge.pathOut(b.Path)
		return Bound(b)
	})
	return Bounds{paths, found.Incomplete, found.Partial, found.Hosts, found.Defaults}
}

// WritableFolders returns the existing folders and files outside the project that the stack opens for writing:
// the literal start of each pattern of an allow rule, where no other rule stops the write. They are sorted, and
// none lies under another, though one may contain the project. The home folder, the folders above it, a whole
// temp folder and caches are left out. It lists no folder.
func (s Stack) WritableFolders(facts Facts) []string {
	edge := newEdge(facts)
	return convert(sandboxpaths.Writable(s.internal(), edge.facts), edge.pathOut)
}
