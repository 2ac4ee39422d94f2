// Written by `guard install`, and removed by `guard uninstall`. Format 1.
import { execFile } from "node:child_process"

const program = "guard"

// Whatever goes wrong here throws, and opencode then does not run the tool.
const consult = (payload) =>
  new Promise((resolve, reject) => {
    const options = { cwd: payload.directory, timeout: 60000, killSignal: "SIGKILL", maxBuffer: 1 << 26 }
    const child = execFile(program, ["hook", "opencode"], options, (error, stdout) =>
      error ? reject(new Error(`guard: not run: the hook failed; see guard doctor: ${error.message}`)) : resolve(stdout),
    )
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(payload))
  }).then(JSON.parse)

// The user's copy and the project's may both be loaded: one of them judges a call.
const judged = (globalThis[Symbol.for("guard.judged")] ??= new WeakSet())

export const Guard = async ({ directory, client }) => {
  const notes = new Map()
  let servers = []
  return {
    config: async (config) => {
      servers = Object.keys(config.mcp ?? {})
    },
    "shell.env": async (input, output) => {
      if (input.sessionID) output.env.GUARD_SESSION = input.sessionID
    },
    "tool.execute.before": async (input, output) => {
      if (judged.has(output)) return
      const answer = await consult({ input, output, directory, servers })
      if (answer.stop) client.session.abort({ path: { id: input.sessionID } }).catch(() => {})
      if ("deny" in answer) throw new Error(answer.deny)
      // In place: opencode would ignore a new object.
      if (answer.command) output.args.command = answer.command
      if (answer.note) notes.set(input.callID, answer.note)
      judged.add(output)
    },
    // These two are for task policies. Nothing waits for them, and nothing depends on their answer.
    "chat.message": async (input, output) => {
      consult({ input, output, directory }).catch(() => {})
    },
    "tool.execute.after": async (input, output) => {
      consult({ input: { args: {}, ...input }, output: { output: output?.output, content: output?.content }, directory }).catch(() => {})
      const note = notes.get(input.callID)
      if (notes.delete(input.callID) && typeof output?.output === "string") output.output = `${note}\n${output.output}`
    },
  }
}
