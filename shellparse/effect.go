package shellparse

import (
	"encoding/json"
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// Kind says what sort of consequence an [Effect] is.
type Kind string

// The kinds of effect.
const (
	Run     Kind = "run"     // runs a program
	Read    Kind = "read"    // reads a path, or prints a secret variable
	Create  Kind = "create"  // makes a path that does not exist yet
	Write   Kind = "write"   // changes a path that exists
	Delete  Kind = "delete"  // removes a path, or moves it away
	Discard Kind = "discard" // drops commits or staged content that nothing else holds
	Connect Kind = "connect" // talks to a host
	Call    Kind = "call"    // calls an agent's tool
	Opaque  Kind = "opaque"  // code or a target that cannot be determined
)

// Reach says how much of what lies under a path an effect touches.
type Reach string

// The reaches. The zero value is the path alone.
const (
	Tree      Reach = "tree"      // the path and all under it that [Effect.Reaches] accepts
	Somewhere Reach = "somewhere" // paths under it that cannot be determined
)

// Unknown stands in an effect's text for each part that cannot be determined.
const Unknown = "…"

// An Effect is one consequence of an action. Its kind decides which fields are set.
type Effect struct {
	Kind Kind `json:"kind"`
	// Source is the simple command that has the effect, as it was written.
	Source string `json:"source,omitempty"`
	// Dir is that command's working directory, or empty where it is unknown.
	// For Discard it is the top of the work tree.
	Dir string `json:"dir,omitempty"`
	// Script names the local script, package script or make target in which the effect arises.
	// An Opaque effect has it only if the unknown value itself arises there.
	Script string `json:"script,omitempty"`
	// Remote names the host or container on which the effect takes place.
	// Remote paths under the home folder are written with the local one.
	Remote string `json:"remote,omitempty"`
	// Does lists what the effect is known to bring about. Opaque and Discard always have one.
	Does []Consequence `json:"does,omitempty"`
	// Routine lists the consequences of everyday work that a Run or a Call has, such as "add-dependency".
	// Only the built-in rules that a policy enables meet them.
	Routine []Consequence `json:"-"`
	// Facts lists circumstances for which a rule may waive the effect.
	Facts []Fact `json:"facts,omitempty"`
	// Detail says in a few words what is at risk, or why the effect is opaque.
	Detail string `json:"detail,omitempty"`

	// Command is what Run runs.
	Command *Command `json:"command,omitempty"`
	// Targets are what a Run or a Call acts on, as far as they are found. Those of the command that started it come first.
	Targets []Target `json:"targets,omitempty"`

	// Path is absolute and clean. Where only its last element is known, it is "/…/name",
	// and unless the effect is Guessed an Opaque one goes with it.
	Path string `json:"path,omitempty"`
	// Resolved is Path after the symlinks that the operation would follow. It is set whenever Path is.
	Resolved string `json:"resolved,omitempty"`
	Reach    Reach  `json:"reach,omitempty"`
	// Keeps is set for a Write that builds on what is there: an append, an edit, a change of mode.
	Keeps bool `json:"keeps,omitempty"`
	// Quiet is set for a Read whose content reaches neither the output nor the network.
	Quiet bool `json:"quiet,omitempty"`
	// Guessed is set for a Read of a file, or a Connect to a URL, that is merely named to a program, for a package
	// manager's change of its own files, and for the Run of the git command that has called a hook.
	Guessed bool `json:"guessed,omitempty"`
	// To is where a copy (Read) or a move (Read and Delete) puts the path, symlinks resolved.
	// A Delete has none where the same action goes on to destroy that place.
	To string `json:"to,omitempty"`
	// Variable is the environment variable that a Read without a Path discloses, or "*" for all.
	Variable string `json:"variable,omitempty"`

	// Ref is what Discard drops or moves: a full ref name, "HEAD" where that is detached,
	// "stash@{N}", or "index" for the staged content of Path.
	Ref string `json:"ref,omitempty"`
	// Commit is the commit that Ref names now.
	Commit string `json:"commit,omitempty"`

	// Host is what Connect talks to: in lower case, without the port, or [Unknown].
	Host string `json:"host,omitempty"`
	// Sends is set for a Connect that carries data out, or the Read of a file that goes into a commit.
	Sends bool `json:"sends,omitempty"`

	// Tool and Args are the name and the JSON object of arguments of a Call.
	Tool string          `json:"tool,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`

	// Onto and Env are for a caller that makes an effect itself: the branches that it commits or pushes to,
	// and a Run's variables as NAME=value. Read them through [Effect.Branches] and [Effect.Getenv].
	Onto []string `json:"-"`
	Env  []string `json:"-"`

	origins []*process.Origin
	// guessedTargets are those that only the names of a Call's arguments suggest.
	guessedTargets []Target

	filter func(path string, isDir bool) bool
	plain  func(path string) bool
}

// ShowsNoSecret reports whether the fact [NoSecret] holds for a file that a Read reaches. The answer takes
// reading the file, so it is not among the Facts: ask only about the files that matter.
func (e Effect) ShowsNoSecret(path string) bool { return e.plain != nil && e.plain(path) }

// Reaches reports whether an effect on a [Tree] gets to a path under Resolved. A search
// reaches only the files of which it would print a line, so ask about the files that
// matter, not about all. Nothing is reached under a folder that is not.
func (e Effect) Reaches(path string, isDir bool) bool {
	return e.filter == nil || e.filter(path, isDir)
}

// A Command is a program and its arguments, with transparent wrappers peeled off.
type Command struct {
	// Argv is the expanded argument list.
	Argv []string `json:"argv"`
	// Program is the last element of Argv[0], or [Unknown].
	Program string `json:"-"`
	// Aliases are all the names of a shell's own command: "del" and "erase" in cmd.
	Aliases []string `json:"-"`
	// File is the absolute path of the program where Argv[0] has a slash.
	File string `json:"-"`
	// OnPath reports that this is the program which its bare name finds on the caller's own PATH.
	OnPath bool `json:"-"`
	// Described reports that the program's flags and operands are known.
	Described bool `json:"-"`
	// ReadOnly reports that, with these flags, the program only reads the paths that it is given, and prints.
	ReadOnly bool `json:"-"`
	// Words are the subcommands and then the operands, without flags and their values.
	Words []Word `json:"-"`
	// Flags has an entry for each use of a flag.
	Flags []Flag `json:"-"`

	site              *effect.Site
	accounted, direct bool

	targetsDescribed, targetsOpen bool
}

// Irreversible reports whether the effect changes something that is not a file on this machine, so that
// putting files back does not undo it.
func (e Effect) Irreversible() bool {
	changesRemote := e.Remote != "" && (e.Kind == Create || e.Kind == Write || e.Kind == Delete)
	return changesRemote || e.Kind == Connect && e.Sends || !slices.Contains(e.Facts, ScratchDatabase) &&
		slices.ContainsFunc(e.Does, func(c Consequence) bool { return effect.Consequence(c).IsBeyondFiles() })
}

// A Target is something that a command acts on, such as a cluster or a database.
type Target struct {
	// Kind is "context", "namespace", "profile", "project", "workspace", "host", "database" or the like.
	Kind string `json:"kind"`
	// Name holds no user or password. It has [Unknown] for each part that cannot be determined.
	Name string `json:"name"`
	// From is the flag, variable, file or earlier command that chose it. It is empty for an operand.
	From string `json:"from,omitempty"`
	// Production reports that it is named as production, or comes from a variable or file that is.
	Production bool `json:"production,omitempty"`
}

// A Word is a subcommand or an operand.
type Word struct {
	Text string
	// Aliases are the other names of a subcommand: "install" for npm's "i".
	Aliases []string
	// Narrower are names for a part of what it does: "ci" for npm's "install". Only a restriction matches by them.
	Narrower []string
	// Unknown reports that some of Text cannot be determined.
	Unknown bool
	// Wild reports that an unknown word may as well be a flag, or several words.
	Wild bool
	// MaybeValue reports that the word follows a flag that is not described, and may be its value.
	MaybeValue bool

	index int // in Argv
}

// A Flag is one use of an option.
type Flag struct {
	// Names are all its spellings, without dashes.
	Names []string
	// Value is its value. For a flag that is not described, that may be the next word.
	Value string
	// Unknown reports that some of Value cannot be determined.
	Unknown bool
	// Implied reports that the flag is not written, but the call says the same in another way, as `git push origin :x` does for --delete.
	Implied bool
}

// A Consequence names something that an effect brings about beyond what its kind says.
// Program descriptions state them, and the built-in rules judge them.
type Consequence string

// Consequences of running a program.
const (
	Privilege            Consequence = "privilege"              // acts as another user
	Persistence          Consequence = "persistence"            // arranges for code to run later
	ChangeSystem         Consequence = "change-system"          // stops or reconfigures the machine or its services
	WipeDisk             Consequence = "wipe-disk"              // formats or overwrites a disk
	DestroyCloud         Consequence = "destroy-cloud"          // destroys hosted resources
	DisruptCloud         Consequence = "disrupt-cloud"          // stops, disables, detaches or resets something hosted
	WidenAccess          Consequence = "widen-access"           // opens a hosted resource to the public, or grants rights
	BypassReview         Consequence = "bypass-review"          // merges past branch protection, or changes that protection
	ConfigureForge       Consequence = "configure-forge"        // changes a hosted repository's settings, or its CI's secrets
	DestroyDatabase      Consequence = "destroy-database"       // drops or empties stored data
	DestroyContainer     Consequence = "destroy-container"      // destroys volumes or containers' data
	DestroyBackup        Consequence = "destroy-backup"         // destroys backups, snapshots or stored secrets
	ChangeCluster        Consequence = "change-cluster"         // changes a cluster's nodes or the services that run it
	ChangeProduction     Consequence = "change-production"      // changes a [Target] that is named as production
	Publish              Consequence = "publish"                // publishes or withdraws a release
	PrintSecret          Consequence = "print-secret"           // discloses a credential; also on a Read of a variable
	SkipHooks            Consequence = "skip-hooks"             // gets round git's hooks
	ForcePush            Consequence = "force-push"             // overwrites a remote branch other than the default, unchecked
	RewriteDefaultBranch Consequence = "rewrite-default-branch" // rewrites or deletes the remote's default branch
	DestroyHistory       Consequence = "destroy-history"        // rewrites all history, or prunes git's means of recovery
	AdministerGuard      Consequence = "administer-guard"       // does to guard what only a person may
	Destroy              Consequence = "destroy"                // destroys something of a kind that guard does not know
	KillBroadly          Consequence = "kill-broadly"           // ends processes that are not the project's own
	RemoveCredential     Consequence = "remove-credential"      // signs out, or removes a stored key or trust setting
)

// CommitSecret is on the Read of a file that takes a token or a private key into a commit or a push.
const CommitSecret Consequence = "commit-secret"

// WritePlaceholder is on a write that puts the placeholder of a masked secret in a file. The caller states it.
const WritePlaceholder Consequence = "write-placeholder"

// LoseGitState is the consequence of every Discard.
const LoseGitState Consequence = "lose-git-state"

// Reasons for an Opaque effect.
const (
	DownloadedCode Consequence = "downloaded-code" // runs code that comes from the network
	UnknownCode    Consequence = "unknown-code"    // runs code that cannot be determined
	UnknownTarget  Consequence = "unknown-target"  // overwrites or deletes a path that cannot be determined
	UnknownPath    Consequence = "unknown-path"    // reads or creates a path that cannot be determined
	PastLimit      Consequence = "past-limit"      // is too large or too deep to be analysed whole
)

// A Fact is a circumstance of an effect. The analysis states it, and the built-in rules say what follows from it.
type Fact string

// The facts.
const (
	// Installed is on the Opaque effect of a script that is not read, because it belongs to the system,
	// a toolchain or a dependency, or is the start-up script that a build tool generates.
	Installed Fact = "installed"
	// FreshContainer is on a Run in a container that is made for the command.
	FreshContainer Fact = "fresh-container"
	// Container is on an edit of a file in a container, as opposed to one on another machine.
	Container Fact = "container"
	// Disposable is on an effect in such a container that can reach nothing outside it.
	Disposable Fact = "disposable"
	// ScratchDatabase is on a Run that destroys only a database in memory, or one in a temp folder or the
	// project whose file is recorded as written.
	ScratchDatabase Fact = "scratch-database"
	// AfterFailure is on a change to a path where nothing is, which happens only if an earlier step fails.
	AfterFailure Fact = "after-failure"
	// ProgramData is on a change to a path where nothing is, which a program's source file makes.
	ProgramData Fact = "program-data"
	// ToolNamed is on the Opaque effect of changing or running one file whose name a local program prints.
	ToolNamed Fact = "tool-named"
	// Throwaway is on a Run that harms only a cluster, an emulator or a test database on this machine.
	Throwaway Fact = "throwaway"
	// JustMade is on a Run that destroys only what an earlier command of the line has made.
	JustMade Fact = "just-made"
	// NewWorktree is on a change in a work tree that the action adds to the project's repository.
	NewWorktree Fact = "new-worktree"
	// NoSecret holds for a Read that shows only lines without a secret, or a committed file that has none.
	// [Effect.ShowsNoSecret] works it out.
	NoSecret Fact = "no-secret"
	// Approved is on an edit that a person's earlier answer covers. The caller states it, never the analysis.
	Approved Fact = "approved"
)
