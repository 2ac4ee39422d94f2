export const Guard = async ({ directory, client }) => {
  // The calls that were admitted and have not ended, each with its note.
  const running = new Map()
  const keyOf = ({ sessionID, callID }) => `${sessionID} ${callID}`
  let servers = []
  let shell

  const tell = (event, input, output) => report(directory, { event, input, output, directory, servers, masks: true })
  const toast = (message) => {
    if (message) client.tui.showToast({ body: { message, variant: "warning", duration: 15000 } }).catch(() => {})
  }
  const ended = async (input, output) => {
    const earlier = running.get(keyOf(input))
    running.delete(keyOf(input))
    const answer = await tell("tool.execute.after", input, output)
    return { note: lines(earlier, answer.note), masked: answer.output }
  }
  // A tool that throws does not reach tool.execute.after. failed reports it once, and returns its masked error.
  const errors = new Map()
  const failed = ({ tool, sessionID, callID, state }) => {
    const input = { tool, sessionID, callID, args: state.input }
    if (running.has(keyOf(input)) || !errors.has(keyOf(input))) {
      const isLive = running.has(keyOf(input))
      const answer = ended(input, { error: state.error ?? "" })
      errors.set(keyOf(input), answer.then(({ note, masked }) => (isLive && toast(note), masked?.error)))
    }
    return errors.get(keyOf(input))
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
      const answer = await judge(directory, { input, output, directory, servers, shell })
      if (answer.stop) client.session.abort({ path: { id: input.sessionID } }).catch(() => {})
      if ("deny" in answer) throw new Error(answer.deny)
      // In place: opencode would ignore a new object.
      if (answer.command) output.args.command = answer.command
      running.set(keyOf(input), answer.note)
      judged.add(output)
    },
    "tool.execute.after": async (input, output) => {
      if (!isNew(input) && !running.has(keyOf(input))) return
      const { note, masked } = await ended(input, { output: output?.output, content: output?.content })
      if (masked) Object.assign(output, masked)
      if (!note) return
      // The model reads the output, or an MCP tool's content. The person sees only a command's metadata.
      if (typeof output?.output === "string") output.output = `${note}\n${output.output}`
      else output?.content?.unshift?.({ type: "text", text: note })
      if (typeof output?.metadata?.output === "string") output.metadata.output = `${note}\n${output.metadata.output}`
      else toast(note)
    },
    "chat.message": async (input, output) => {
      if (!isNew(output)) return
      const { note } = await tell("chat.message", input, output)
      const last = output.parts.at(-1)
      if (note && last) {
        const { id, sessionID, messageID } = last
        output.parts.push({ id: `${id}g`, sessionID, messageID, type: "text", text: note, synthetic: true })
      }
      toast(note)
    },
    // An error can be changed only on its way to the model.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      for (const part of messages.flatMap((message) => message.parts)) {
        if (part.type === "tool" && part.state?.status === "error") part.state.error = (await failed(part)) ?? part.state.error
      }
    },
    event: async ({ event: { type, properties } }) => {
      const part = type === "message.part.updated" && properties.part
      if (type === "session.idle" && isNew(properties)) {
        toast((await tell(type, { sessionID: properties.sessionID }, {})).note)
      } else if (part?.state?.status === "error" && running.has(keyOf(part))) {
        await failed(part)
      }
    },
    dispose: async () => {
      await queue
    },
  }
}
