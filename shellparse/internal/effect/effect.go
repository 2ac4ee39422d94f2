// Package effect defines what the analysis records, and the log that it records it in.
//
// Shell interpreters and program handlers both emit these types. Package shellparse converts them
// to its own exported ones, and documents each field and constant there. The two are separate so
// that the analysis can add a field without promising it to users.
package effect

import (
	"iter"
	"slices"
	"strings"
)

// Kind says what sort of thing an effect does.
type Kind string

// The kinds of effect.
const (
	Run     Kind = "run"
	Read    Kind = "read"
	Create  Kind = "create"
	Write   Kind = "write"
	Delete  Kind = "delete"
	Discard Kind = "discard"
	Connect Kind = "connect"
	Opaque  Kind = "opaque"
)

// Reach says how much of what lies under a path an effect touches. The zero value is the path alone.
type Reach string

// The reaches.
const (
	Tree      Reach = "tree"
	Somewhere Reach = "somewhere"
)

// Unknown stands in an effect's text for each part that cannot be determined.
const Unknown = "…"

// A Filter reports whether an effect on a tree gets to a path in it.
type Filter func(path string, isDir bool) bool

// An Effect is one consequence of an action. It is comparable, so every field counts when repeats are dropped.
type Effect struct {
	Kind                        Kind
	Source, Dir, Script, Remote string
	Does, Routine               Set[Consequence]
	Facts                       Set[Fact]
	Detail                      string

	Command *Command

	Path, Resolved, To string
	Reach              Reach
	Filter             *Filter
	// Plain reports that a Read shows no secret of a file. If it is nil, all of the file counts as shown.
	Plain                 *Filter
	Keeps, Quiet, Guessed bool
	Variable              string

	Ref, Commit string

	Host  string
	Sends bool
}

// A Command is what a Run effect runs.
type Command struct {
	Argv, Aliases     []string
	Program, File     string
	OnPath, Described bool
	Words             []Word
	Flags             []Flag
	// KeepsLines reports that the program prints only whole lines of its input.
	KeepsLines bool
	ReadOnly   bool
	// Direct reports that the line itself names it, although a script runs it.
	Direct bool
	// Accounted reports that it needs no approval of its own: it is a reader, or the tool that a runner was given.
	Accounted bool
	Targets   []Target
	// TargetsDescribed reports that the program's description says where its targets come from, and
	// TargetsOpen that a word which cannot be determined may choose others.
	TargetsDescribed, TargetsOpen bool
	// Site is nil where the words were not written in the action's own line.
	Site *Site
}

// A Target is something that a command acts on.
type Target struct {
	Kind, Name, From string
	Production       bool
}

// A Word is a subcommand or an operand.
type Word struct {
	Text                      string
	Aliases, Narrower         []string
	Unknown, Wild, MaybeValue bool
	// Index is its position in Argv, or -1.
	Index int
}

// A Flag is one use of an option.
type Flag struct {
	Names            []string
	Value            string
	Unknown, Implied bool
}

// A Site says how and where a command was written, so that it can be rewritten.
type Site struct {
	// Written has each element of Argv as it was written, or quoted where one word gave several.
	Written []string
	// Safer is a command that does what this one was meant to do, with less risk.
	Safer []string
	// Start and End are byte offsets in the line. They are equal where the words cannot be replaced.
	Start, End int
}

// A Consequence names something that an effect brings about beyond what its kind says.
type Consequence string

// Consequences of running a program.
const (
	Privilege            Consequence = "privilege"
	Persistence          Consequence = "persistence"
	ChangeSystem         Consequence = "change-system"
	WipeDisk             Consequence = "wipe-disk"
	DestroyCloud         Consequence = "destroy-cloud"
	DisruptCloud         Consequence = "disrupt-cloud"
	WidenAccess          Consequence = "widen-access"
	BypassReview         Consequence = "bypass-review"
	ConfigureForge       Consequence = "configure-forge"
	DestroyDatabase      Consequence = "destroy-database"
	DestroyContainer     Consequence = "destroy-container"
	DestroyBackup        Consequence = "destroy-backup"
	ChangeCluster        Consequence = "change-cluster"
	ChangeProduction     Consequence = "change-production"
	Publish              Consequence = "publish"
	PrintSecret          Consequence = "print-secret"
	SkipHooks            Consequence = "skip-hooks"
	ForcePush            Consequence = "force-push"
	RewriteDefaultBranch Consequence = "rewrite-default-branch"
	DestroyHistory       Consequence = "destroy-history"
	AdministerGuard      Consequence = "administer-guard"
	Destroy              Consequence = "destroy"
	KillBroadly          Consequence = "kill-broadly"
	RemoveCredential     Consequence = "remove-credential"
)

// OfPrograms lists the consequences that a program's description may name.
var OfPrograms = []Consequence{
	Privilege, Persistence, PrintSecret, SkipHooks, DestroyHistory, AdministerGuard,
	ChangeSystem, WipeDisk, Destroy, KillBroadly, RemoveCredential,
	DestroyCloud, DestroyDatabase, DestroyContainer, DestroyBackup, DisruptCloud, WidenAccess, ChangeCluster,
	BypassReview, ConfigureForge, Publish, ForcePush, RewriteDefaultBranch,
}

// IsBeyondFiles reports whether a consequence changes something other than this machine's files. That holds for
// each one of a program that is not listed here, so a new one is never taken for reversible.
func (c Consequence) IsBeyondFiles() bool {
	switch c {
	case Privilege, Persistence, PrintSecret, SkipHooks, DestroyHistory, AdministerGuard:
		return false
	}
	return c == ChangeProduction || slices.Contains(OfPrograms, c)
}

// CommitSecret is the consequence of the Read of a file that takes a token into a commit.
const CommitSecret Consequence = "commit-secret"

// LoseGitState is the consequence of every Discard.
const LoseGitState Consequence = "lose-git-state"

// Reasons for an Opaque effect.
const (
	DownloadedCode Consequence = "downloaded-code"
	UnknownCode    Consequence = "unknown-code"
	UnknownTarget  Consequence = "unknown-target"
	UnknownPath    Consequence = "unknown-path"
	PastLimit      Consequence = "past-limit"
)

// A Fact is a circumstance of an effect, for which a rule may waive it.
type Fact string

// The facts.
const (
	Installed       Fact = "installed"
	FreshContainer  Fact = "fresh-container"
	Container       Fact = "container"
	Disposable      Fact = "disposable"
	ScratchDatabase Fact = "scratch-database"
	AfterFailure    Fact = "after-failure"
	ProgramData     Fact = "program-data"
	ToolNamed       Fact = "tool-named"
	Throwaway       Fact = "throwaway"
	JustMade        Fact = "just-made"
	NewWorktree     Fact = "new-worktree"
)

// A Set holds names in the order in which they were added. It is a string, so that it is comparable.
type Set[T ~string] string

// SetOf returns a set of one name.
func SetOf[T ~string](name T) Set[T] { return Set[T](name) }

// All yields the names.
func (s Set[T]) All() iter.Seq[string] { return strings.FieldsSeq(string(s)) }

// Has reports whether the set holds a name.
func (s Set[T]) Has(name T) bool { return strings.Contains(" "+string(s)+" ", " "+string(name)+" ") }

// Add puts a name at the end, unless it is there.
func (s *Set[T]) Add(name T) {
	if *s == "" {
		*s = SetOf(name)
	} else if !s.Has(name) {
		*s += " " + SetOf(name)
	}
}

// Remove takes a name out.
func (s *Set[T]) Remove(name T) {
	*s = Set[T](strings.TrimSpace(strings.Replace(" "+string(*s)+" ", " "+string(name)+" ", " ", 1)))
}
