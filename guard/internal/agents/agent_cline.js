// Cline runs the tool if a hook throws or takes 3 s. So nothing here may throw, or wait as long.
const inTime = (answer, late) =>
  new Promise((resolve) => {
    const timer = setTimeout(resolve, 2200, late)
    answer.then(resolve).finally(() => clearTimeout(timer))
  })
const busy = { deny: "guard: not run: there is no decision yet, and Cline cannot wait; make the same call again" }

let cwd, session_id
const payload = (hook_event_name, rest) => ({ hook_event_name, cwd, session_id, ...rest })
const tell = (event, rest) => inTime(report(cwd, payload(event, rest)), notHeard)

// The calls that were admitted and have not ended, and those that were refused.
const running = new Map()
const refused = new Set()
// The last call, if guard is still deciding it. Only the same call, made next, gets that decision.
let undecided

const admit = async ({ toolCall: { toolName, toolCallId }, input }) => {
  // A run must be able to end, even where guard is broken.
  if (toolName === "submit_and_exit") return
  const call = { tool_name: toolName, tool_input: input, tool_use_id: toolCallId }
  const text = JSON.stringify([toolName, input])
  const asked = undecided?.text === text ? undecided : { text, call, answer: judge(cwd, payload("PreToolUse", call)) }
  undecided = undefined
  const answer = await inTime(asked.answer, busy)
  if (answer === busy) undecided = asked
  if ("deny" in answer) return { skip: true, stop: answer.stop, reason: answer.deny }
  running.set(toolCallId, { id: asked.call.tool_use_id, note: answer.note })
  if (answer.command) return { input: { commands: [answer.command] } }
}

export default {
  name: "guard",
  manifest: { capabilities: ["hooks"] },
  setup(_, context) {
    cwd = context?.cwd ?? context?.workspaceInfo?.rootPath ?? process.cwd()
    session_id = context?.session?.sessionId
  },
  hooks: {
    async beforeTool(context) {
      const result = await admit(context).catch((error) => ({ skip: true, reason: notRun(error) }))
      if (result?.skip) refused.add(context?.toolCall?.toolCallId)
      return result
    },
    async afterTool({ toolCall: { toolName, toolCallId }, input, result }) {
      if (refused.delete(toolCallId)) return
      const { id = toolCallId, note } = running.get(toolCallId) ?? {}
      running.delete(toolCallId)
      const answer = await tell("PostToolUse", {
        tool_name: toolName, tool_input: input, tool_use_id: id, tool_response: result.output, error: result.isError || undefined,
      })
      return { appendContext: lines(note, answer.note), result: answer.output && { ...result, output: answer.output } }
    },
    async beforeRun({ snapshot }) {
      if (snapshot.parentAgentId) return
      const parts = snapshot.messages.findLast((message) => message.role === "user")?.content ?? []
      const { note } = await tell("UserPromptSubmit", { prompt: lines(...parts.map((part) => part.text)) })
      return { appendContext: note }
    },
    async afterRun({ snapshot }) {
      if (!snapshot.parentAgentId) await tell("Stop")
    },
  },
}
