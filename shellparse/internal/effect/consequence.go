package effect

// A Consequence names something that an effect brings about beyond what its kind says.
type Consequence string

// Consequences of running a program.
const (
	Privilege            Consequence = "privilege"
	Persistence          Consequence = "persistence"
	ChangeSystem         Consequence = "change-system"
	WipeDisk             Consequence = "wipe-disk"
	DestroyCloud         Consequence = "destroy-cloud"
	DestroyDatabase      Consequence = "destroy-database"
	DestroyContainer     Consequence = "destroy-container"
	DestroyBackup        Consequence = "destroy-backup"
	Publish              Consequence = "publish"
	PrintSecret          Consequence = "print-secret"
	SkipHooks            Consequence = "skip-hooks"
	ForcePush            Consequence = "force-push"
	RewriteDefaultBranch Consequence = "rewrite-default-branch"
	DestroyHistory       Consequence = "destroy-history"
	AdministerGuard      Consequence = "administer-guard"
)

// OfPrograms lists the consequences that a program's description may name.
var OfPrograms = []Consequence{
	Privilege, Persistence, ChangeSystem, WipeDisk, DestroyCloud, DestroyDatabase, DestroyContainer, DestroyBackup,
	Publish, PrintSecret, SkipHooks, ForcePush, RewriteDefaultBranch, DestroyHistory, AdministerGuard,
}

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
	Disposable      Fact = "disposable"
	ScratchDatabase Fact = "scratch-database"
)
