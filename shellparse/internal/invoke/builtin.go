package invoke

import (
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// LaunchBuiltin runs a command that is part of a shell and no file, such as a cmdlet, whose words the shell
// has read by a description of its own. It also returns the effect of running it.
func (l *Launcher) LaunchBuiltin(p process.Process, words []process.Word, args *programs.Call, piped bool) (*effect.Effect, process.Result) {
	c := l.NewCall(p)
	c.Args, c.Words = args, words
	step := builtinStep(c, piped)
	p.AddStep(step)
	defer func() { step.Run, step.To = c.run.effect, len(p.Log.All()) }()
	command := newCommand(c)
	command.File, command.OnPath, command.Accounted = "", true, step.Reader
	c.run.effect = p.Emit(effect.Effect{Kind: effect.Run, Command: command})
	c.run.targets = l.memory.Find(p, nil, args, words)
	if !args.Harmless {
		p.LeavesRunning = p.LeavesRunning || args.Detaches
		applyDescription(c)
		applyRoutine(c, command.Program)
	}
	return c.run.effect, finish(c)
}
