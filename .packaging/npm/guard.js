#!/usr/bin/env node
// Runs the binary of this platform's package. Hooks do not come through here: they call the binary.
"use strict";
const { spawn } = require("node:child_process");
const { isatty } = require("node:tty");

function fail(reason) {
  console.error(`guard: ${reason}`);
  // An agent goes ahead after any status of a hook but 2.
  process.exit(process.argv.includes("hook") ? 2 : 125);
}

const platform = `@progent-guard/${process.platform}-${process.arch}`;
let binary;
try {
  binary = require.resolve(`${platform}/bin/guard${process.platform === "win32" ? ".exe" : ""}`);
} catch {
  fail(
    platform in require("./package.json").optionalDependencies
      ? `${platform} is missing: install progent-guard again, with its optional dependencies`
      : `this package has no binary for ${process.platform} on ${process.arch}`,
  );
}

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
for (const signal of ["SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP"]) {
  // A terminal sends the signals of its keys to both processes.
  const fromKey = (signal === "SIGINT" || signal === "SIGQUIT") && [0, 1, 2].some(isatty);
  process.on(signal, () => fromKey || child.kill(signal));
}
child.on("error", (error) => fail(error.message));
child.on("exit", (status, signal) => {
  if (!signal) process.exit(status);
  // Node ignores some signals, such as SIGPIPE. Those end in the status that a shell would give.
  process.exitCode = 128 + require("node:os").constants.signals[signal];
  process.removeAllListeners(signal);
  if (signal !== "SIGUSR1") process.kill(process.pid, signal); // that one would start Node's debugger
});
