export default (pi) => {
  // The notes of the calls that were admitted and have not ended.
  const notes = new Map()
  const payload = (hook_event_name, ctx, rest) => ({ hook_event_name, cwd: ctx.cwd, session_id: ctx.sessionManager.getSessionId(), ...rest })
  const callOf = (event) => ({ tool_name: event.toolName, tool_input: event.input, tool_use_id: event.toolCallId })

  // pi blocks a call if this throws.
  pi.on("tool_call", async (event, ctx) => {
    if (judged.has(event)) return
    const answer = await judge(ctx.cwd, payload("PreToolUse", ctx, { ...callOf(event), can_ask: ctx.hasUI }))
    if ("deny" in answer) return { block: true, reason: answer.deny, terminate: answer.stop }
    if ("ask" in answer && !(await ctx.ui.confirm("Run it?", answer.ask))) {
      return { block: true, reason: lines("guard: not run: the user said no", answer.ask) }
    }
    if (answer.command) event.input.command = answer.command
    notes.set(event.toolCallId, answer.note)
    judged.add(event)
  })
  pi.on("tool_result", async (event, ctx) => {
    const earlier = notes.get(event.toolCallId)
    if (!notes.delete(event.toolCallId)) return
    const result = { content: event.content, structuredContent: event.structuredContent }
    const answer = await report(ctx.cwd, payload("PostToolUse", ctx, { ...callOf(event), tool_response: result, error: event.isError || undefined }))
    const shown = answer.output ?? result
    const text = lines(earlier, answer.note)
    if (!text) return answer.output
    // The model does not see the result of a call that a script made.
    if (event.parentToolCallId) notes.set(event.parentToolCallId, lines(notes.get(event.parentToolCallId), text))
    return { ...shown, content: [{ type: "text", text }, ...shown.content] }
  })
  pi.on("before_agent_start", async (event, ctx) => {
    // Each extension gets an event of its own here, with the same options.
    if (!isNew(event.systemPromptOptions ?? event)) return
    const { note } = await report(ctx.cwd, payload("UserPromptSubmit", ctx, { prompt: event.prompt }))
    if (note) return { message: { customType: "guard", content: note, display: true } }
  })
  pi.on("agent_end", async (event, ctx) => {
    if (!isNew(event)) return
    const { note } = await report(ctx.cwd, payload("Stop", ctx))
    if (note) ctx.ui.notify(note, "warning")
  })
}
