// Written by `guard install`, and removed by `guard uninstall`. Format 3.
import { execFile } from "node:child_process"

const program = "guard"
const agent = "NAME"

const notRun = (error) => `guard: not run: the hook failed; see guard doctor: ${error?.message ?? error}`
const notHeard = { note: "guard: the hook failed, and blocks and masks nothing; see guard doctor" }
const lines = (...texts) => texts.filter(Boolean).join("\n")

const consult = (cwd, payload) =>
  new Promise((resolve, reject) => {
    const options = { cwd, timeout: 60000, killSignal: "SIGKILL", maxBuffer: 1 << 26 }
    const child = execFile(program, ["hook", agent], options, (error, stdout) => (error ? reject(error) : resolve(stdout)))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(payload))
  }).then((text) => {
    const answer = JSON.parse(text)
    if (answer?.constructor !== Object) throw new Error("its answer is not an object")
    return answer
  })

// judge asks about a tool call, and report tells of any other event. Neither throws: a failure is a denial, or a note.
// An agent may not wait for a report, so they are queued: guard must see events in order.
let queue = Promise.resolve()
const judge = (cwd, payload) => queue.then(() => consult(cwd, payload)).catch((error) => ({ deny: notRun(error) }))
const report = (cwd, payload) => (queue = queue.then(() => consult(cwd, payload)).catch(() => notHeard))

// The user's copy and the project's may both be loaded: one of them judges a call, and one reports an event.
const judged = (globalThis[Symbol.for("guard.judged")] ??= new WeakSet())
const reported = (globalThis[Symbol.for("guard.reported")] ??= new WeakSet())
const isNew = (event) => !reported.has(event) && reported.add(event)

