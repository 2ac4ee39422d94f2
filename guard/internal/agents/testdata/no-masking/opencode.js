// Written by `guard install`, and removed by `guard uninstall`. Format 2.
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

// The user's copy and the project's may both be loaded: one of them judges a call, and one reports an event.
const judged = (globalThis[Symbol.for("guard.judged")] ??= new WeakSet())
const reported = (globalThis[Symbol.for("guard.reported")] ??= new WeakSet())
const isNew = (event) => !reported.has(event) && reported.add(event)

export const Guard = async ({ directory, client }) => {
  // The calls that were admitted and have not ended, each with its note.
  const running = new Map()
  const keyOf = ({ sessionID, callID }) => `${sessionID} ${callID}`
  let servers = []
  let shell

  // report tells guard of an event and returns its note. It never throws. opencode does not wait for all
  // events, so they are queued: guard must see them in order.
  let queue = Promise.resolve()
  const report = (event, input, output) =>
    (queue = queue
      .then(() => consult({ event, input, output, directory, servers }))
      .then((answer) => answer.note)
      .catch(() => "guard: the hook failed, and blocks nothing; see guard doctor"))
  const toast = (message) => {
    if (message) client.tui.showToast({ body: { message, variant: "warning", duration: 15000 } }).catch(() => {})
  }
  const ended = async (input, output) => {
    const earlier = running.get(keyOf(input))
    running.delete(keyOf(input))
    return [earlier, await report("tool.execute.after", input, output)].filter(Boolean).join("\n")
  }

  return {
    config: async (config) => {
      servers = Object.keys(config.mcp ?? {})
      shell = config.shell
    },
    "shell.env": async (input, output) => {
      if (input.sessionID) output.env.GUARD_SESSION = input.sessionID
    },
    "tool.execute.before": async (input, output) => {
      if (judged.has(output)) return
      await queue
      const answer = await consult({ input, output, directory, servers, shell })
      if (answer.stop) client.session.abort({ path: { id: input.sessionID } }).catch(() => {})
      if ("deny" in answer) throw new Error(answer.deny)
      // In place: opencode would ignore a new object.
      if (answer.command) output.args.command = answer.command
      running.set(keyOf(input), answer.note)
      judged.add(output)
    },
    "tool.execute.after": async (input, output) => {
      if (!isNew(input) && !running.has(keyOf(input))) return
      const note = await ended(input, { output: output?.output, content: output?.content })
      if (!note) return
      // The model reads the output, or an MCP tool's content. The person sees only a command's metadata.
      if (typeof output?.output === "string") output.output = `${note}\n${output.output}`
      else output?.content?.unshift?.({ type: "text", text: note })
      if (typeof output?.metadata?.output === "string") output.metadata.output = `${note}\n${output.metadata.output}`
      else toast(note)
    },
    "chat.message": async (input, output) => {
      if (!isNew(output)) return
      const note = await report("chat.message", input, output)
      const last = output.parts.at(-1)
      if (note && last) {
        const { id, sessionID, messageID } = last
        output.parts.push({ id: `${id}g`, sessionID, messageID, type: "text", text: note, synthetic: true })
      }
      toast(note)
    },
    event: async ({ event: { type, properties } }) => {
      const part = type === "message.part.updated" && properties.part
      if (type === "session.idle" && isNew(properties)) {
        toast(await report(type, { sessionID: properties.sessionID }, {}))
      } else if (part?.state?.status === "error" && running.has(keyOf(part))) {
        // A tool that throws does not reach tool.execute.after.
        const { tool, sessionID, callID, state } = part
        toast(await ended({ tool, sessionID, callID, args: state.input }, { error: state.error ?? "" }))
      }
    },
    dispose: async () => {
      await queue
    },
  }
}
