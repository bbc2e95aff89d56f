#!/usr/bin/env node
// npm's solc behind the two native flags that py-solc-x, forge and slither use. `solcjs` prints a notice
// that they cannot parse.
const fs = require("node:fs");
const solc = require("solc");

if (process.argv.includes("--version")) {
  console.log(`Version: ${solc.version().replace(".Emscripten.clang", "")}`);
} else if (process.argv.includes("--standard-json")) {
  process.stdout.write(solc.compile(fs.readFileSync(0, "utf8")));
} else {
  console.error("Only --version and --standard-json are supported.");
  process.exitCode = 2;
}
