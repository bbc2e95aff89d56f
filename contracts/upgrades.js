// Reads solc's standard input. Prints the contract's storage layout, and what OpenZeppelin's upgrades-core
// finds unsafe in it as a UUPS implementation or as an upgrade from storage-layout.json.
const fs = require("node:fs");
const core = require("@openzeppelin/upgrades-core");
const solc = require("solc");

function compile(input) {
  const output = JSON.parse(solc.compile(JSON.stringify(input)));
  const errors = (output.errors ?? []).filter((error) => error.severity === "error");
  if (errors.length) throw new Error(errors.map((error) => error.formattedMessage).join("\n"));
  return output;
}

const input = JSON.parse(fs.readFileSync(0, "utf8"));
const output = compile(input);
// The compiler lays out the parents' namespaces only if they are rewritten as variables.
const namespaced = compile(core.makeNamespacedInput(input, output));
const decode = core.solcInputOutputDecoder(input, output);
const run = core.validate(output, decode, solc.version().split("+")[0], input, namespaced);

const options = core.withValidationDefaults({ kind: "uups" });
const version = core.getContractVersion(run, "TeamloreRewards");
const layout = core.getStorageLayout(run, version);
const recorded = JSON.parse(fs.readFileSync(`${__dirname}/storage-layout.json`, "utf8"));
const reports = [
  new core.UpgradeableContractErrorReport(core.getErrors(run, version, options)),
  core.getStorageUpgradeReport(recorded, layout, options),
];
const problems = reports.filter((report) => !report.ok).map((report) => report.explain(false));
console.log(JSON.stringify({ layout, problems }));
