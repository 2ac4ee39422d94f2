#!/usr/bin/env node
// Packs the binaries that GoReleaser has built into dist/npm: a package for each platform, and progent-guard,
// which has them as optional dependencies. Run it at the top of the repository.
"use strict";
const { execSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

if (!fs.existsSync("dist/artifacts.json")) {
  console.error("There is no dist/artifacts.json: run GoReleaser first. See docs/install.md.");
  process.exit(1);
}
const read = (file) => JSON.parse(fs.readFileSync(file, "utf8"));
const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository } = process.env;
const common = {
  version: read("dist/metadata.json").version,
  license: "MIT",
  // npm checks this against a package's provenance.
  repository: server && repository && { type: "git", url: `git+${server}/${repository}.git` },
};

// pack takes each file's source by its name in the package.
function pack(manifest, files) {
  const dir = fs.mkdtempSync("dist/npm/staged-");
  for (const [name, source] of Object.entries({ LICENSE: "LICENSE", ...files })) {
    fs.cpSync(source, path.join(dir, name), { recursive: true });
  }
  fs.writeFileSync(path.join(dir, "package.json"), JSON.stringify({ ...manifest, ...common }, null, 2) + "\n");
  execSync("npm pack --loglevel=error --pack-destination ..", { cwd: dir, stdio: "inherit" });
  fs.rmSync(dir, { recursive: true });
}

fs.rmSync("dist/npm", { recursive: true, force: true });
fs.mkdirSync("dist/npm");
const optionalDependencies = {};
for (const binary of read("dist/artifacts.json").filter((artifact) => artifact.type === "Binary")) {
  const os = binary.goos.replace("windows", "win32");
  const cpu = binary.goarch.replace("amd64", "x64");
  const name = `@progent-guard/${os}-${cpu}`;
  optionalDependencies[name] = common.version;
  pack(
    { name, description: `The binary of guard for ${os} on ${cpu}`, os: [os], cpu: [cpu], preferUnplugged: true },
    { [`bin/${path.basename(binary.path)}`]: binary.path },
  );
}
pack(
  {
    name: "progent-guard",
    description: "Pre-execution guard for coding agents",
    bin: { guard: "guard.js" },
    engines: { node: ">=18" },
    optionalDependencies,
  },
  { "guard.js": path.join(__dirname, "guard.js"), "README.md": "README.md", docs: "docs" },
);
