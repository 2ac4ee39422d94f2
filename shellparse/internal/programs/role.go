package programs

import "strings"

// A Role says what an argument is to its program. docs/describing-programs.md explains each.
type Role string

// Roles of an argument that has no effect by itself.
const (
	Text    Role = "text"
	Dir     Role = "dir"
	Env     Role = "env"
	Remote  Role = "remote"
	Machine Role = "machine"
	Mount   Role = "mount"
	Volumes Role = "volumes"
	Workdir Role = "workdir"
)

// Roles of a path.
const (
	Guess      Role = "guess"
	Read       Role = "read"
	ReadTree   Role = "read-tree"
	Load       Role = "load"
	Send       Role = "send"
	SendTree   Role = "send-tree"
	Create     Role = "create"
	Write      Role = "write"
	Edit       Role = "edit"
	EditTree   Role = "edit-tree"
	Update     Role = "update"
	Checkout   Role = "checkout"
	Into       Role = "into"
	Delete     Role = "delete"
	DeleteTree Role = "delete-tree"
)

// Roles on the network.
const (
	URL        Role = "url"
	Host       Role = "host"
	Address    Role = "address"
	RemoteHost Role = "remote-host"
	Data       Role = "data"
	Pull       Role = "pull"
	Push       Role = "push"
	Image      Role = "image"
	Credential Role = "credential"
)

// Roles of something that is run.
const (
	Command       Role = "command"
	Tool          Role = "tool"
	Program       Role = "program"
	Shell         Role = "shell"
	ShellWords    Role = "shell-words"
	Script        Role = "script"
	ScriptArg     Role = "arg"
	Code          Role = "code"
	CodeFile      Role = "file"
	PackageScript Role = "package-script"
	SQL           Role = "sql"
	SQLWords      Role = "sql-words"
	SQLFile       Role = "sql-file"
	Database      Role = "database"
)

// ArgumentRoles are the roles that a flag's value, an operand or a fixed effect may have.
var ArgumentRoles = []Role{
	Text, Dir, Env, Remote, Machine, Mount, Volumes, Workdir,
	Guess, Read, ReadTree, Load, Send, SendTree, Create, Write, Edit, EditTree, Update, Checkout, Into, Delete, DeleteTree,
	URL, Host, Address, RemoteHost, Data, Pull, Push, Image,
	Command, Tool, Program, Shell, ShellWords, Script, ScriptArg, Code, CodeFile, PackageScript,
	SQL, SQLWords, SQLFile, Database,
}

// StdinRoles are the roles that the standard input may have.
var StdinRoles = []Role{Send, Credential, Shell, Code, SQL}

// ShellLanguage is the language of a shell's scripts.
const ShellLanguage = "shell"

// Languages returns what may follow the role after a colon. "" means that nothing need follow.
func (r Role) Languages() []string {
	switch r {
	case Code, CodeFile:
		return []string{"python", "javascript", "ruby", "perl", "php", "awk"}
	case SQL, SQLWords, SQLFile:
		return []string{"", "redis", "mongo"}
	}
	return []string{""}
}

// endsFlags reports whether the words after an operand of this role belong to another program.
func (r Role) endsFlags() bool {
	switch r {
	case Command, Tool, ShellWords, Script, CodeFile, PackageScript, ScriptArg, Image:
		return true
	}
	return false
}

// changesFile reports whether an operand of this role is replaced, edited or removed.
func (r Role) changesFile() bool {
	return r == Delete || r == DeleteTree || r == Write || r == Edit || r == EditTree
}

// withRole returns the argument with a role as descriptions write it: ROLE or ROLE:LANGUAGE.
func (a Arg) withRole(written string) Arg {
	role, language, _ := strings.Cut(written, ":")
	a.Role, a.Language = Role(role), language
	return a
}

// An Output says what a program prints. The zero value is something unknown that is made from its input.
type Output string

// The outputs.
const (
	PrintsUnknown Output = "unknown" // the zero value, for a case that undoes another
	PrintsNothing Output = "nothing"
	PrintsInput   Output = "input" // what it reads, unchanged, unless it is given a flag
	PrintsLines   Output = "lines" // some of the lines that it reads
	PrintsName    Output = "name"  // a word with no slash, and nothing of its input
	PrintsCache   Output = "cache" // a folder of a toolchain
	PrintsTool    Output = "tool"  // the path of the toolchain's program that its last operand names
	PrintsSetup   Output = "setup" // shell code that only sets variables or completions
)

// Outputs lists what a description may say that a program prints.
var Outputs = []Output{"", PrintsUnknown, PrintsNothing, PrintsInput, PrintsLines, PrintsName, PrintsCache, PrintsTool, PrintsSetup}
