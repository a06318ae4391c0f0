// Prints, for each file, the codes of all that Khronos's validator finds.
import fs from "node:fs";
import path from "node:path";
import validator from "gltf-validator";

const found = [];
for (const file of process.argv.slice(2)) {
  const report = await validator.validateBytes(new Uint8Array(fs.readFileSync(file)), {
    maxIssues: 0,
    externalResourceFunction: async (uri) =>
      new Uint8Array(fs.readFileSync(path.join(path.dirname(file), decodeURIComponent(uri)))),
  });
  found.push(report.issues.messages.map((message) => message.code));
}
console.log(JSON.stringify(found));
