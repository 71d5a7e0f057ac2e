// Usage: node embed.js FOLDER OUTPUT. Writes the built UI as the C++ behind server/web_assets.h.

import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { argv } from "node:process";

const [folder, output] = argv.slice(2);

function literal(bytes) {
  const escaped = bytes
    .toString("latin1")
    .replace(/[^ -~]|["?\\]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return `{"${escaped}", ${bytes.length}}`;
}

const assets = readdirSync(folder, { recursive: true })
  .filter((name) => statSync(join(folder, name)).isFile())
  .sort()
  .map((name) => `{"/${name}", ${literal(readFileSync(join(folder, name)))}},`);

writeFileSync(
  output,
  `#include "server/web_assets.h"

std::span<const rayscope::WebAsset> rayscope::web_assets() {
  static constexpr WebAsset kAssets[] = {
${assets.join("\n")}
  };
  return kAssets;
}
`,
);
