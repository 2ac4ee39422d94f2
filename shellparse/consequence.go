package shellparse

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
	DestroyDatabase      Consequence = "destroy-database"       // drops or empties stored data
	DestroyContainer     Consequence = "destroy-container"      // destroys volumes or containers' data
	DestroyBackup        Consequence = "destroy-backup"         // destroys backups, snapshots or stored secrets
	Publish              Consequence = "publish"                // publishes or withdraws a release
	PrintSecret          Consequence = "print-secret"           // discloses a credential; also on a Read of a variable
	SkipHooks            Consequence = "skip-hooks"             // gets round git's hooks
	ForcePush            Consequence = "force-push"             // overwrites a remote branch other than the default, unchecked
	RewriteDefaultBranch Consequence = "rewrite-default-branch" // rewrites or deletes the remote's default branch
	DestroyHistory       Consequence = "destroy-history"        // rewrites all history, or prunes git's means of recovery
	AdministerGuard      Consequence = "administer-guard"       // does to guard what only a person may
)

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
	// Disposable is on an effect in such a container that can reach nothing outside it.
	Disposable Fact = "disposable"
	// ScratchDatabase is on a Run that destroys only a database in memory or in a temp folder.
	ScratchDatabase Fact = "scratch-database"
)
