package effect

// Consequences of routine work. No rule meets them unless a policy enables it.
const (
	ChangeDefaultBranch  Consequence = "change-default-branch"
	PushTag              Consequence = "push-tag"
	MessagePeople        Consequence = "message-people"
	AddDependency        Consequence = "add-dependency"
	ChangeTarget         Consequence = "change-target"
	ChangeSystemPackages Consequence = "change-system-packages"
)

// OfRoutine lists the routine consequences that a description may name.
var OfRoutine = []Consequence{ChangeDefaultBranch, PushTag, MessagePeople, AddDependency, ChangeTarget, ChangeSystemPackages}
